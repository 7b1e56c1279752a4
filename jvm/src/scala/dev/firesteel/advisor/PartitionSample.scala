package dev.firesteel.advisor

import scala.collection.mutable.ArrayBuffer

import dev.firesteel.conf.Compression
import dev.firesteel.sql.program.ScanProgram
import dev.firesteel.sql.scan.CachedBatchReader
import dev.firesteel.sql.write.CachedBatchWriter
import dev.firesteel.store.FiresteelCachedBatch
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.types.DataType

/** What caching the first rows of a partition would take.
  *
  * @param startNanos until the first row, which a partition pays once however long it is
  */
private[firesteel] final case class PartitionSample(
    rows: Long,
    isWhole: Boolean,
    bytes: Long,
    startNanos: Long,
    computeNanos: Long,
    writeNanos: Long,
    readNanos: Long
)

private[firesteel] object PartitionSample {
  private val Batches = 6
  private val MostRawBytes = 24L << 20
  private val LongestNanos = 5e9.toLong

  /** With no `compression` there is no library, and Spark's cache is taken to cost as much as a copy of the rows. */
  def apply(
      open: () => Iterator[InternalRow],
      types: Seq[DataType],
      maxRows: Int,
      compression: Option[Compression]
  ): PartitionSample = {
    val (input, openNanos) = timed(open())
    val startNanos = openNanos + timed(input.hasNext)._2
    // Only a first pass can tell how many rows make a few batches.
    val (rows, begun) = (ArrayBuffer.empty[InternalRow], System.nanoTime)
    var (computeNanos, rawBytes, mark) = (0L, 0L, begun)
    val taken = new Iterator[InternalRow] {
      override def hasNext: Boolean = {
        mark = System.nanoTime
        rawBytes < MostRawBytes && mark - begun < LongestNanos && input.hasNext
      }

      override def next(): InternalRow = {
        val row = input.next()
        computeNanos += System.nanoTime - mark
        rows += row.copy()
        row
      }
    }
    val (bytes, writeNanos, readNanos) = compression match {
      case Some(mode) =>
        def write(source: Iterator[InternalRow]) = CachedBatchWriter.forTable(types, maxRows, mode).fromRows(source)
        write(taken).take(Batches).foreach(rawBytes += _.sizeInBytes)
        val (batches, encoding) = best(write(rows.iterator).toVector)
        val program = ScanProgram.reading(types, types.indices)
        val decoding = best(new CachedBatchReader(program, batches.iterator).vectors.size)._2
        (batches.map(_.asInstanceOf[FiresteelCachedBatch].filed.bytes.length.toLong).sum, encoding, decoding)
      case None =>
        val copy = UnsafeProjection.create(types.toArray)
        taken.take(Batches * maxRows).foreach(rawBytes += copy(_).getSizeInBytes)
        val copying = best(rows.foreach(copy(_)))._2
        (rawBytes, copying, copying)
    }
    PartitionSample(rows.size.toLong, !input.hasNext, bytes, startNanos, computeNanos, writeNanos, readNanos)
  }

  /** Of three, since the code is not compiled yet. */
  private def best[T](work: => T): (T, Long) = Seq.fill(3)(timed(work)).minBy(_._2)

  private def timed[T](work: => T): (T, Long) = {
    val start = System.nanoTime
    (work, System.nanoTime - start)
  }
}
