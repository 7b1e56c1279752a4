package dev.firesteel.sql.files

import org.apache.hadoop.fs.FileStatus
import org.apache.spark.sql.execution.FileSourceScanExec

private[files] object ListedFiles {

  /** Before dynamic pruning. The scan keeps its listing, so this costs it nothing. */
  def of(scan: FileSourceScanExec): Seq[FileStatus] =
    scan.selectedPartitions.filePartitionIterator.flatMap(_.files).map(_.fileStatus).toVector
}
