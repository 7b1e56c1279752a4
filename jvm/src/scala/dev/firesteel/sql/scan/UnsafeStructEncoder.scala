package dev.firesteel.sql.scan

import java.util.Arrays

import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.unsafe.Platform

/** A row or struct is null flags, a slot of 8 bytes for each field, then what the slots point to. */
private[sql] final class UnsafeStructEncoder(fields: Array[CachedVector]) extends UnsafeEncoder {
  import UnsafeEncoder._

  private[this] val encoders = fields.map(UnsafeEncoder.of)
  private[this] val firstSlot = flagBytes(fields.length)
  private[this] val fixedBytes = firstSlot + 8 * fields.length

  /** For each struct being written, how far into it the next long value goes. */
  private[this] var cursors = Array.emptyIntArray

  override protected def findLengths(count: Int): Unit = {
    if (cursors.length < count) cursors = new Array[Int](count)
    Arrays.fill(lengths, 0, count, fixedBytes)
    for (ordinal <- fields.indices if encoders(ordinal) != null) addLengths(fields(ordinal), encoders(ordinal), count)
  }

  private def addLengths(field: CachedVector, encoder: UnsafeEncoder, count: Int): Unit = {
    encoder.measure(count)
    var row = 0
    while (row < count) {
      if (!field.isNullAt(row)) lengths(row) = Math.addExact(lengths(row), padded(encoder.lengths(row)))
      row += 1
    }
  }

  override def write(buffer: Array[Byte], first: Int, end: Int): Unit = {
    Arrays.fill(cursors, first, end, fixedBytes)
    for (ordinal <- fields.indices) {
      val field = fields(ordinal)
      val slot = Base + firstSlot + 8L * ordinal
      field.layout.kind match {
        case SqlColumnLayout.Booleans | SqlColumnLayout.Bytes => putBytes(field, buffer, slot, first, end)
        case SqlColumnLayout.Shorts => putInts(field, buffer, slot, first, end, 0xffffL)
        case SqlColumnLayout.Ints => putInts(field, buffer, slot, first, end, if (widens(field)) -1L else 0xffffffffL)
        case SqlColumnLayout.Longs => putLongs(field, buffer, slot, first, end)
        case SqlColumnLayout.Floats => putFloats(field, buffer, slot, first, end)
        case SqlColumnLayout.Doubles => putDoubles(field, buffer, slot, first, end)
        case SqlColumnLayout.Nulls => ()
        case _ => putPointers(ordinal, buffer, slot, first, end)
      }
      if (field.hasNull) putNulls(ordinal, buffer, slot, first, end)
    }
  }

  private def putBytes(field: CachedVector, buffer: Array[Byte], slot: Long, first: Int, end: Int): Unit =
    for (row <- first until end) if (starts(row) >= 0) Platform.putByte(buffer, slot + starts(row), field.getByte(row))

  private def putFloats(field: CachedVector, buffer: Array[Byte], slot: Long, first: Int, end: Int): Unit =
    for (row <- first until end)
      if (starts(row) >= 0) Platform.putFloat(buffer, slot + starts(row), field.getFloat(row))

  private def putInts(field: CachedVector, buffer: Array[Byte], slot: Long, first: Int, end: Int, mask: Long): Unit = {
    val starts = this.starts
    var row = first
    while (row < end) {
      if (starts(row) >= 0) Platform.putLong(buffer, slot + starts(row), field.getInt(row) & mask)
      row += 1
    }
  }

  private def putLongs(field: CachedVector, buffer: Array[Byte], slot: Long, first: Int, end: Int): Unit = {
    val starts = this.starts
    var row = first
    while (row < end) {
      if (starts(row) >= 0) Platform.putLong(buffer, slot + starts(row), field.getLong(row))
      row += 1
    }
  }

  private def putDoubles(field: CachedVector, buffer: Array[Byte], slot: Long, first: Int, end: Int): Unit = {
    val starts = this.starts
    var row = first
    while (row < end) {
      if (starts(row) >= 0) Platform.putDouble(buffer, slot + starts(row), field.getDouble(row))
      row += 1
    }
  }

  private def putPointers(ordinal: Int, buffer: Array[Byte], slot: Long, first: Int, end: Int): Unit = {
    val field = fields(ordinal)
    val encoder = encoders(ordinal)
    var row = first
    while (row < end) {
      val start = starts(row)
      if (start < 0 || field.isNullAt(row)) encoder.starts(row) = -1
      else {
        val cursor = cursors(row)
        val length = encoder.lengths(row)
        encoder.starts(row) = start + cursor
        cursors(row) = cursor + padded(length)
        Platform.putLong(buffer, slot + start, cursor.toLong << 32 | length)
      }
      row += 1
    }
    encoder.write(buffer, first, end)
  }

  private def putNulls(ordinal: Int, buffer: Array[Byte], slot: Long, first: Int, end: Int): Unit = {
    val field = fields(ordinal)
    var row = first
    while (row < end) {
      if (field.isNullAt(row) && starts(row) >= 0) {
        flagNull(buffer, starts(row), ordinal)
        Platform.putLong(buffer, slot + starts(row), 0L)
      }
      row += 1
    }
  }
}
