package dev.firesteel.ffi

import java.util.Arrays

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** The table of `lookup.rs`. Safe to close twice, and from any thread.
  *
  * @param rows of its keys and then its columns, with those of one key together
  */
private[firesteel] final class NativeLookup(kinds: Array[Byte], rows: Iterator[UnsafeRow]) extends AutoCloseable {
  NativeLibrary.ensureLoaded()
  private[ffi] val id = NativeLookup.build(kinds, rows)

  val bytes: Long = Native.lookupBytes(id)

  override def close(): Unit = Native.closeLookup(id)
}

private object NativeLookup {
  private final val RunRows = 4096
  private final val RunBytes = 128 << 10

  private def build(kinds: Array[Byte], rows: Iterator[UnsafeRow]): Long = {
    val exchange = new Exchange
    exchange.answers = new Array[Byte](2 * RunBytes)
    exchange.answerEnds = new Array[Int](RunRows)
    val source: Native.RowSource = () => {
      var (count, end) = (0, 0)
      while (count < RunRows && end < RunBytes && rows.hasNext) {
        val row = rows.next()
        if (exchange.answers.length - end < row.getSizeInBytes)
          exchange.answers = Arrays.copyOf(exchange.answers, end + row.getSizeInBytes)
        row.writeToMemory(exchange.answers, Platform.BYTE_ARRAY_OFFSET.toLong + end)
        end += row.getSizeInBytes
        exchange.answerEnds(count) = end
        count += 1
      }
      count
    }
    Native.buildLookup(kinds, source, exchange.arrays)
  }
}
