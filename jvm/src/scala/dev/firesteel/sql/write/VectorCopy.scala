package dev.firesteel.sql.write

import java.nio.ByteBuffer

import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.sql.execution.vectorized.{OnHeapColumnVector, WritableColumnVector}
import org.apache.spark.sql.types.DecimalType
import org.apache.spark.sql.vectorized.ColumnVector

/** Copies a run of rows from one of Spark's vectors, a column at a time. */
private[sql] object VectorCopy {
  import SqlColumnLayout._

  /** Only Spark's writable vectors show where their nested values lie. */
  def takes(from: ColumnVector, layout: SqlColumnLayout): Boolean =
    layout.isFlat || from.isInstanceOf[WritableColumnVector] && layout.withDescendants.forall(part =>
      !LeftToRows(part.kind)
    )

  private val LeftToRows = Set[Kind](Nulls, Intervals, Variants)

  def apply(from: ColumnVector, start: Int, end: Int, to: VectorBuilder): Unit =
    // Some vectors fail when asked for the value in a null's slot, and Spark itself never asks one whether it has nulls.
    if (from.isInstanceOf[WritableColumnVector] && !from.hasNull) values(from, start, end, to)
    else {
      var row = start
      while (row < end) {
        val first = row
        while (row < end && !from.isNullAt(row)) row += 1
        if (row > first) values(from, first, row, to)
        if (row < end) to.addNull()
        row += 1
      }
    }

  private def values(from: ColumnVector, start: Int, end: Int, to: VectorBuilder): Unit = from match {
    case own: WritableColumnVector if to.layout.kind != WideDecimals => writable(own, start, end, to)
    // Only that class promises to keep a decimal as its unscaled value.
    case _ if to.layout.dataType.isInstanceOf[DecimalType] => decimals(from, start, end, to)
    case _ => plain(from, start, end, to)
  }

  private def writable(from: WritableColumnVector, start: Int, end: Int, to: VectorBuilder): Unit =
    to.layout.kind match {
      case Arrays | Maps => collections(from, start, end, to)
      case Structs =>
        to.addStructs(end - start)
        for (field <- to.children.indices) apply(from.getChild(field), start, end, to.children(field))
      // As bytes, since Spark 4 fences memory for each string that it makes.
      case Strings | Binaries => if (from.hasDictionary) to.addCoded(from, start, end) else text(from, start, end, to)
      // The bulk getters make a new array each time, and in early 3.5 releases they ignore the dictionary.
      case Bytes => for (row <- start until end) to.addByte(from.getByte(row))
      case Ints => ints(from, start, end, to)
      case Longs => longs(from, start, end, to)
      case Floats => floats(from, start, end, to)
      case Doubles => doubles(from, start, end, to)
      case _ => plain(from, start, end, to)
    }

  private def plain(from: ColumnVector, start: Int, end: Int, to: VectorBuilder): Unit = {
    val count = end - start
    to.layout.kind match {
      case Booleans => for (row <- start until end) to.addBoolean(from.getBoolean(row))
      case Bytes => to.bytes.addAll(from.getBytes(start, count), 0, count)
      case Shorts => for (row <- start until end) to.addInt(from.getShort(row).toInt)
      case Ints => to.ints.addAll(from.getInts(start, count), 0, count)
      case Longs => to.longs.addAll(from.getLongs(start, count), 0, count)
      case Floats => to.floats.addAll(from.getFloats(start, count), 0, count)
      case Doubles => to.doubles.addAll(from.getDoubles(start, count), 0, count)
      case _ => for (row <- start until end) to.addString(from.getUTF8String(row))
    }
  }

  private def decimals(from: ColumnVector, start: Int, end: Int, to: VectorBuilder): Unit = {
    val decimal = to.layout.dataType.asInstanceOf[DecimalType]
    for (row <- start until end) to.addDecimal(from.getDecimal(row, decimal.precision, decimal.scale))
  }

  private def collections(from: WritableColumnVector, start: Int, end: Int, to: VectorBuilder): Unit =
    adjoining(from, start, end) { (first, last, firstItem, endItem) =>
      for (row <- first until last) to.addItems(from.getArrayLength(row))
      if (endItem > firstItem)
        for (part <- to.children.indices) apply(from.getChild(part), firstItem, endItem, to.children(part))
    }

  private def text(from: WritableColumnVector, start: Int, end: Int, to: VectorBuilder): Unit =
    adjoining(from, start, end) { (first, last, firstByte, endByte) =>
      val joined = from.arrayData match {
        case _ if endByte == firstByte => ByteBuffer.allocate(0)
        // It lends its own array. Not every other class has this method.
        case heap: OnHeapColumnVector => heap.getByteBuffer(firstByte, endByte - firstByte)
        case other => ByteBuffer.wrap(other.getBytes(firstByte, endByte - firstByte))
      }
      to.addJoined(joined, last - first)(index => from.getArrayLength(first + index))
    }

  /** Gives each run of rows whose items follow one another, and the range of those items. */
  private def adjoining(from: WritableColumnVector, start: Int, end: Int)(take: (Int, Int, Int, Int) => Unit): Unit = {
    var row = start
    while (row < end) {
      val first = row
      var endItem = from.getArrayOffset(row)
      while (row < end && from.getArrayOffset(row) == endItem) {
        endItem += from.getArrayLength(row)
        row += 1
      }
      take(first, row, from.getArrayOffset(first), endItem)
    }
  }

  // A loop of its own for each type, so that the getter inlines.
  private def ints(from: WritableColumnVector, start: Int, end: Int, to: VectorBuilder): Unit = {
    val shift = to.ints.extend(end - start) - start
    val values = to.ints.values
    var row = start
    while (row < end) {
      values(shift + row) = from.getInt(row)
      row += 1
    }
  }

  private def longs(from: WritableColumnVector, start: Int, end: Int, to: VectorBuilder): Unit = {
    val shift = to.longs.extend(end - start) - start
    val values = to.longs.values
    var row = start
    while (row < end) {
      values(shift + row) = from.getLong(row)
      row += 1
    }
  }

  private def floats(from: WritableColumnVector, start: Int, end: Int, to: VectorBuilder): Unit = {
    val shift = to.floats.extend(end - start) - start
    val values = to.floats.values
    var row = start
    while (row < end) {
      values(shift + row) = from.getFloat(row)
      row += 1
    }
  }

  private def doubles(from: WritableColumnVector, start: Int, end: Int, to: VectorBuilder): Unit = {
    val shift = to.doubles.extend(end - start) - start
    val values = to.doubles.values
    var row = start
    while (row < end) {
      values(shift + row) = from.getDouble(row)
      row += 1
    }
  }
}
