package dev.firesteel.sql.scan

import scala.collection.AbstractIterator

import dev.firesteel.ffi.NativeScan
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.unsafe.Platform

/** The rows that a native scan lays out. Each is valid until the next is asked for.
  *
  * @param advance readies the scan to give more rows, or returns false at the end
  */
private final class NativeRows(scan: NativeScan, fields: Int, advance: () => Boolean)
    extends AbstractIterator[InternalRow] {
  private[this] val result = new UnsafeRow(fields)
  private[this] var bytes: Array[Byte] = _
  private[this] var ends: Array[Int] = _
  private[this] var count = 0
  private[this] var taken = 0
  private[this] var start = 0
  private[this] var isReady = false
  private[this] var isEnded = false

  override def hasNext: Boolean = taken < count || nextRun()

  override def next(): InternalRow = {
    if (!hasNext) throw new NoSuchElementException("End of cached partition")
    val end = ends(taken)
    result.pointTo(bytes, Platform.BYTE_ARRAY_OFFSET.toLong + start, end - start)
    start = end
    taken += 1
    result
  }

  private def nextRun(): Boolean = {
    taken = 0
    start = 0
    count = 0
    while (count == 0 && !isEnded) {
      if (isReady) count = scan.nextRows()
      if (count == 0) {
        isReady = advance()
        isEnded = !isReady
      }
    }
    bytes = scan.rowBytes
    ends = scan.rowEnds
    count > 0
  }
}
