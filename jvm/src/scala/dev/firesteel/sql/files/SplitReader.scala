package dev.firesteel.sql.files

import scala.collection.AbstractIterator
import scala.util.control.NonFatal

import dev.firesteel.conf.Compression
import dev.firesteel.sql.write.CachedBatchWriter
import dev.firesteel.store.FiresteelCachedBatch
import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.{FilePartition, PartitionedFile}
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Reads one split at a time through an RDD of Spark's that scans files. */
private[files] final class SplitReader(files: RDD[_], givesVectors: Boolean) extends Serializable {

  /** @param columns the type and the ordinal of each that is wanted
    * @param watch sees the rows, unless they come as vectors
    */
  def read(
      split: PartitionedFile,
      columns: Seq[(DataType, Int)],
      compression: Compression,
      watch: Iterator[InternalRow] => Iterator[InternalRow] = identity
  ): SplitBatches = {
    val task = TaskContext.get()
    val input = new UntilFailure[Any](files.iterator(FilePartition(task.partitionId(), Array(split)), task))
    val writer = CachedBatchWriter.forFiles(columns, compression)
    val batches =
      if (givesVectors) writer.fromVectors(input.asInstanceOf[Iterator[ColumnarBatch]])
      else writer.fromRows(watch(input.asInstanceOf[Iterator[InternalRow]]))
    new SplitBatches(batches.map(_.asInstanceOf[FiresteelCachedBatch]), () => input.failure)
  }
}

/** The batches end early if the reader fails, since a query may want no more than the rows before that. */
private[files] final class SplitBatches(
    val batches: Iterator[FiresteelCachedBatch],
    val failure: () => Option[Throwable]
)

private final class UntilFailure[T](input: Iterator[T]) extends AbstractIterator[T] {
  var failure: Option[Throwable] = None
  private[this] var upcoming: T = _
  private[this] var isReady = false

  override def hasNext: Boolean = isReady || failure.isEmpty && {
    try
      if (input.hasNext) {
        upcoming = input.next()
        isReady = true
      }
    catch { case NonFatal(cause) => failure = Some(cause) }
    isReady
  }

  override def next(): T = {
    if (!hasNext) throw new NoSuchElementException("End of split")
    isReady = false
    upcoming
  }
}
