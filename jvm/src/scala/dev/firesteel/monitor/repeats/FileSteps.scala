package dev.firesteel.monitor.repeats

import dev.firesteel.sql.files.{Delta, HadoopScan, SourceFormat}
import dev.firesteel.store.files.FolderPlace
import dev.firesteel.util.LineageStep
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.{FileSourceScanExec, LimitExec, QueryExecution}

/** Lists the files that a query has scanned while the file cache was off. */
private[monitor] object FileSteps extends AdaptiveSparkPlanHelper {
  def of(query: QueryExecution, site: Option[String]): Seq[LineageStep] = {
    val isOn = FolderPlace.in(query.sparkSession.sessionState.conf.getConfString(_, null)).nonEmpty
    if (isOn || query.logical.isStreaming || query.executedPlan.isInstanceOf[LimitExec]) Nil
    else
      collectWithSubqueries(query.executedPlan) {
        case scan: FileSourceScanExec
            if SourceFormat.of(scan.relation.fileFormat).nonEmpty && !Delta
              .isLog(scan.relation) && scan.metrics("numOutputRows").value > 0 =>
          // Their count and size tell one choice of a table's partitions from another.
          val files = Seq("numFiles", "filesSize").map(scan.metrics(_).value)
          LineageStep(s"${scan.relation.location.rootPaths.hashCode} $files", None, HadoopScan.nameOf(scan), site)
      }.toList
  }
}
