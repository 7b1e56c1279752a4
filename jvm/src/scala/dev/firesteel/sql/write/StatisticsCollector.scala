package dev.firesteel.sql.write

import dev.firesteel.sql.{BatchStatistics, SortKeys, SqlColumnLayout}

/** Fills a batch's statistics, one column after another. */
private[sql] final class StatisticsCollector(statistics: BatchStatistics) {
  import SqlColumnLayout._
  import statistics.{bounds, nullCounts}

  def add(column: VectorBuilder): Unit = {
    nullCounts.add(column.nullCount)
    val count = column.length
    column.layout.kind match {
      case Booleans | Bytes => addNumbers(count, column.bytes.values(_).toLong)
      case Shorts | Ints => addInts(column.ints.values, count)
      case Longs => addLongs(column.longs.values, count)
      case Floats => addNumbers(count, row => SortKeys.ordered(column.floats.values(row).toDouble))
      case Doubles => addDoubles(column.doubles.values, count)
      case WideDecimals => addNumbers(count, clamped(column, _))
      case Strings | Binaries => addText(column)
      case _ => addKeys(Array.emptyByteArray, Array.emptyByteArray)
    }
  }

  private def clamped(column: VectorBuilder, row: Int): Long = {
    val high = column.highs.values(row)
    if (high == 0) column.longs.values(row) else if (high < 0) Long.MinValue else Long.MaxValue
  }

  private def addNumbers(count: Int, key: Int => Long): Unit = {
    val keys = new Array[Long](count)
    for (row <- 0 until count) keys(row) = key(row)
    addLongs(keys, count)
  }

  private def addInts(values: Array[Int], count: Int): Unit = {
    var least = Int.MaxValue
    var greatest = Int.MinValue
    var row = 0
    while (row < count) {
      least = Math.min(least, values(row))
      greatest = Math.max(greatest, values(row))
      row += 1
    }
    addRange(least.toLong, greatest.toLong)
  }

  private def addLongs(values: Array[Long], count: Int): Unit = {
    var least = Long.MaxValue
    var greatest = Long.MinValue
    var row = 0
    while (row < count) {
      least = Math.min(least, values(row))
      greatest = Math.max(greatest, values(row))
      row += 1
    }
    addRange(least, greatest)
  }

  private def addDoubles(values: Array[Double], count: Int): Unit = {
    var least = Long.MaxValue
    var greatest = Long.MinValue
    var row = 0
    while (row < count) {
      val key = SortKeys.ordered(values(row))
      least = Math.min(least, key)
      greatest = Math.max(greatest, key)
      row += 1
    }
    addRange(least, greatest)
  }

  /** Most values are placed by their first eight bytes alone. */
  private def addText(column: VectorBuilder): Unit = {
    val text = column.blobs
    val flags = if (column.nullCount > 0) column.nulls.values else null
    var least = Array.fill[Byte](SortKeys.MaxBytes)(-1)
    var greatest = Array.emptyByteArray
    var leastPrefix = Long.MaxValue
    var greatestPrefix = Long.MinValue
    var row = 0
    while (row < text.count) {
      if (flags == null || flags(row) == 0) {
        val from = text.offsets(row)
        val until = from + math.min(text.offsets(row + 1) - from, SortKeys.MaxBytes)
        val prefix = SortKeys.prefix(text.data, from, until)
        if (prefix < leastPrefix || prefix == leastPrefix && tieBreak(text.data, from, until, least) < 0) {
          least = SortKeys.ofText(text.data, from, until)
          leastPrefix = prefix
        }
        if (prefix > greatestPrefix || prefix == greatestPrefix && tieBreak(text.data, from, until, greatest) > 0) {
          greatest = SortKeys.ofText(text.data, from, until)
          greatestPrefix = prefix
        }
      }
      row += 1
    }
    addKeys(least, greatest)
  }

  private def tieBreak(data: Array[Byte], from: Int, until: Int, key: Array[Byte]): Int =
    if (until - from <= 8) until - from - key.length else SortKeys.compare(data, from, until, key)

  private def addRange(least: Long, greatest: Long): Unit = addKeys(SortKeys.ofLong(least), SortKeys.ofLong(greatest))

  private def addKeys(least: Array[Byte], greatest: Array[Byte]): Unit = {
    bounds.add(least, 0, least.length)
    bounds.add(greatest, 0, greatest.length)
  }
}
