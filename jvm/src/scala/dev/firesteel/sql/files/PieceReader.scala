package dev.firesteel.sql.files

import scala.collection.AbstractIterator
import scala.util.control.NonFatal

import dev.firesteel.conf.Compression
import dev.firesteel.sql.write.CachedBatchWriter
import dev.firesteel.store.FiresteelCachedBatch
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** One of the source's own readers, set to one piece of a file.
  *
  * @param isAll whether that many rows are all that the piece has
  * @param ordinalOf where the reader gives each of the scan's columns
  */
private[files] final class PieceReader(
    open: () => Iterator[Any],
    givesVectors: Boolean,
    val isAll: Long => Boolean,
    ordinalOf: Int => Int = identity
) {

  /** @param columns the type and the ordinal of each that is wanted
    * @param sizes of the batches that these should line up with
    * @param watch sees the rows, unless they come as vectors
    */
  def read(
      columns: Seq[(DataType, Int)],
      compression: Compression,
      sizes: Seq[Int] = Nil,
      watch: Iterator[InternalRow] => Iterator[InternalRow] = identity
  ): SplitBatches = {
    val input = new UntilFailure[Any](open)
    val own = columns.map { case (dataType, ordinal) => dataType -> ordinalOf(ordinal) }
    val writer = CachedBatchWriter.forFiles(own, compression, sizes)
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

private final class UntilFailure[T](open: () => Iterator[T]) extends AbstractIterator[T] {
  var failure: Option[Throwable] = None
  private[this] var input: Iterator[T] = _
  private[this] var upcoming: T = _
  private[this] var isReady = false

  override def hasNext: Boolean = isReady || failure.isEmpty && {
    try {
      if (input == null) input = open()
      if (input.hasNext) {
        upcoming = input.next()
        isReady = true
      }
    } catch { case NonFatal(cause) => failure = Some(cause) }
    isReady
  }

  override def next(): T = {
    if (!hasNext) throw new NoSuchElementException("End of split")
    isReady = false
    upcoming
  }
}
