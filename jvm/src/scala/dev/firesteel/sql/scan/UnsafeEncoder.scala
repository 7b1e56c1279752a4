package dev.firesteel.sql.scan

import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.sql.types.DecimalType
import org.apache.spark.unsafe.Platform

/** Writes, in Spark's row format, the values of a column that do not fit in a slot. */
private[sql] abstract class UnsafeEncoder {

  /** The bytes of each value of the batch, without padding. */
  final var lengths: Array[Int] = Array.emptyIntArray

  /** Where each value goes, as its container says. Negative if it, or something around it, is null. */
  final var starts: Array[Int] = Array.emptyIntArray

  final def measure(count: Int): Unit = {
    if (lengths.length < count) {
      lengths = new Array[Int](count)
      starts = new Array[Int](count)
    }
    findLengths(count)
  }

  protected def findLengths(count: Int): Unit

  /** The buffer is zero wherever these values go. */
  def write(buffer: Array[Byte], first: Int, end: Int): Unit
}

private[sql] object UnsafeEncoder {
  val Base: Long = Platform.BYTE_ARRAY_OFFSET.toLong

  /** Spark reserves room for the other kinds by rules of their own, so they are left to its projection. */
  def takes(layout: SqlColumnLayout): Boolean = layout.withDescendants.forall { part =>
    part.kind != SqlColumnLayout.WideDecimals && part.kind != SqlColumnLayout.Intervals && part.kind != SqlColumnLayout.Variants
  }

  /** Null if the values fit in their slots. */
  def of(vector: CachedVector): UnsafeEncoder = vector.layout.kind match {
    case SqlColumnLayout.Strings | SqlColumnLayout.Binaries => new UnsafeTextEncoder(vector)
    case SqlColumnLayout.Arrays => new UnsafeArrayEncoder(vector, vector.children(0))
    case SqlColumnLayout.Maps => new UnsafeMapEncoder(vector)
    case SqlColumnLayout.Structs => new UnsafeStructEncoder(vector.children)
    case _ => null
  }

  def padded(length: Int): Int = Math.addExact(length, 7) & ~7

  def flagBytes(count: Int): Int = (count + 63 >>> 6) * 8

  def flagNull(buffer: Array[Byte], flags: Int, index: Int): Unit =
    buffer(flags + (index >> 3)) = (buffer(flags + (index >> 3)) | 1 << (index & 7)).toByte

  /** Whether the column's ints take a whole long in a row. */
  def widens(vector: CachedVector): Boolean = vector.dataType.isInstanceOf[DecimalType]
}

private final class UnsafeTextEncoder(vector: CachedVector) extends UnsafeEncoder {
  override protected def findLengths(count: Int): Unit = {
    var row = 0
    while (row < count) {
      lengths(row) = vector.textLength(row)
      row += 1
    }
  }

  override def write(buffer: Array[Byte], first: Int, end: Int): Unit = {
    var row = first
    while (row < end) {
      if (starts(row) >= 0) vector.copyText(row, buffer, starts(row))
      row += 1
    }
  }
}

/** A map is the length of its keys, then its keys and its values as arrays. */
private final class UnsafeMapEncoder(vector: CachedVector) extends UnsafeEncoder {
  private[this] val keys = new UnsafeArrayEncoder(vector, vector.children(0))
  private[this] val values = new UnsafeArrayEncoder(vector, vector.children(1))

  override protected def findLengths(count: Int): Unit = {
    keys.measure(count)
    values.measure(count)
    for (row <- 0 until count) lengths(row) = Math.toIntExact(8L + keys.lengths(row) + values.lengths(row))
  }

  override def write(buffer: Array[Byte], first: Int, end: Int): Unit = {
    for (row <- first until end) {
      val start = starts(row)
      if (start >= 0) Platform.putLong(buffer, UnsafeEncoder.Base + start, keys.lengths(row).toLong)
      keys.starts(row) = if (start < 0) -1 else start + 8
      values.starts(row) = if (start < 0) -1 else start + 8 + keys.lengths(row)
    }
    keys.write(buffer, first, end)
    values.write(buffer, first, end)
  }
}
