package dev.firesteel.sql.scan

import java.util.Arrays

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** Hands out a decoded batch's rows, in order. Each is valid until the next is asked for. */
private[sql] abstract class BatchRows {
  def beginBatch(count: Int): Unit = ()
  def apply(row: Int): InternalRow
}

/** Lays out a run of rows at a time, one column after another.
  *
  * Row by row, a wide or nested table would read from more arrays than the processor's caches can follow.
  */
private[sql] final class UnsafeBatchRows(vectors: Array[CachedVector]) extends BatchRows {
  private[this] val result = new UnsafeRow(vectors.length)
  private[this] val encoder = new UnsafeStructEncoder(vectors)
  private[this] var buffer = Array.emptyByteArray
  private[this] var rows = 0

  /** Of the run that the buffer holds. */
  private[this] var end = 0

  override def beginBatch(count: Int): Unit = {
    encoder.measure(count)
    rows = count
    end = 0
  }

  override def apply(row: Int): InternalRow = {
    if (row == end) layOutRun()
    result.pointTo(buffer, Platform.BYTE_ARRAY_OFFSET.toLong + encoder.starts(row), encoder.lengths(row))
    result
  }

  private def layOutRun(): Unit = {
    val first = end
    var used = 0
    while (end == first || end < rows && encoder.lengths(end) <= UnsafeBatchRows.RunBytes - used) {
      encoder.starts(end) = used
      used += encoder.lengths(end)
      end += 1
    }
    // Spark compares and hashes rows as bytes, so padding and the slots of nulls must be zero.
    if (used > buffer.length) buffer = new Array[Byte](used + math.min(used / 8, UnsafeBatchRows.RunBytes))
    else Arrays.fill(buffer, 0, used, 0.toByte)
    encoder.write(buffer, first, end)
  }
}

private object UnsafeBatchRows {
  private val RunBytes = 128 << 10
}
