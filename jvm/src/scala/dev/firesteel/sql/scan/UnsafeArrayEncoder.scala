package dev.firesteel.sql.scan

import dev.firesteel.format.Frame
import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.unsafe.Platform

/** An array is its count, null flags, a slot as wide as the type for each item, then what the slots point to. */
private[sql] final class UnsafeArrayEncoder(arrays: CachedVector, items: CachedVector) extends UnsafeEncoder {
  import UnsafeEncoder._

  private[this] val encoder = UnsafeEncoder.of(items)
  private[this] val kind = items.layout.kind

  private[this] val slotBytes = kind match {
    case SqlColumnLayout.Booleans | SqlColumnLayout.Bytes => 1
    case SqlColumnLayout.Shorts => 2
    case SqlColumnLayout.Ints | SqlColumnLayout.Floats if !widens(items) => 4
    case _ => 8
  }

  private def fixedBytes(count: Int): Long = 8L + flagBytes(count) + (count.toLong * slotBytes + 7 & ~7L)

  override protected def findLengths(count: Int): Unit = {
    if (encoder != null) encoder.measure(items.size)
    var row = 0
    while (row < count) {
      lengths(row) =
        Math.toIntExact(fixedBytes(arrays.itemCount(row)) + (if (encoder == null) 0 else pointedBytes(row)))
      row += 1
    }
  }

  private def pointedBytes(row: Int): Long = {
    var item = arrays.firstItem(row)
    val end = item + arrays.itemCount(row)
    var total = 0L
    while (item < end) {
      if (!items.isNullAt(item)) total += padded(encoder.lengths(item))
      item += 1
    }
    total
  }

  override def write(buffer: Array[Byte], first: Int, end: Int): Unit = if (first < end) {
    var row = first
    while (row < end) {
      // An array that has no place has no items either.
      if (starts(row) >= 0) writeOne(buffer, starts(row), arrays.firstItem(row), arrays.itemCount(row))
      else if (arrays.itemCount(row) > 0) throw Frame.damaged("a null has items")
      row += 1
    }
    if (encoder != null) {
      encoder.write(buffer, arrays.firstItem(first), arrays.firstItem(end - 1) + arrays.itemCount(end - 1))
    }
  }

  private def writeOne(buffer: Array[Byte], start: Int, from: Int, count: Int): Unit = {
    Platform.putLong(buffer, Base + start, count.toLong)
    val slots = start + 8 + flagBytes(count)
    if (encoder != null) putPointers(buffer, start, slots, from, count)
    else if (kind == SqlColumnLayout.Shorts || kind == SqlColumnLayout.Ints && slotBytes == 8)
      putResized(buffer, slots, from, count)
    else if (kind != SqlColumnLayout.Nulls) items.copyNumbers(from, count, slotBytes, buffer, slots)
    if (items.hasNull) putNulls(buffer, start, slots, from, count)
  }

  private def putResized(buffer: Array[Byte], slots: Int, from: Int, count: Int): Unit =
    for (index <- 0 until count) {
      if (slotBytes == 2) Platform.putShort(buffer, Base + slots + 2L * index, items.getShort(from + index))
      else Platform.putLong(buffer, Base + slots + 8L * index, items.getInt(from + index).toLong)
    }

  private def putPointers(buffer: Array[Byte], start: Int, slots: Int, from: Int, count: Int): Unit = {
    var cursor = slots - start + 8 * count
    var index = 0
    while (index < count) {
      if (items.isNullAt(from + index)) encoder.starts(from + index) = -1
      else {
        val length = encoder.lengths(from + index)
        encoder.starts(from + index) = start + cursor
        Platform.putLong(buffer, Base + slots + 8L * index, cursor.toLong << 32 | length)
        cursor += padded(length)
      }
      index += 1
    }
  }

  private def putNulls(buffer: Array[Byte], start: Int, slots: Int, from: Int, count: Int): Unit =
    for (index <- 0 until count) if (items.isNullAt(from + index)) {
      flagNull(buffer, start + 8, index)
      java.util.Arrays.fill(buffer, slots + index * slotBytes, slots + (index + 1) * slotBytes, 0.toByte)
    }
}
