package dev.firesteel.sql.scan

import java.math.{BigDecimal, BigInteger}
import java.util.Arrays.copyOfRange

import dev.firesteel.ffi.{BlobColumn, ByteColumn, DoubleColumn, FlatColumn, FloatColumn, IntColumn, LongColumn}
import dev.firesteel.format.Frame
import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.sql.types.Decimal
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarArray, ColumnarMap}
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** A decoded column, reused for each batch. One final class for every type, so that calls to it inline. */
private[sql] final class CachedVector(val layout: SqlColumnLayout, firstFlatColumn: Int, loader: VectorLoader)
    extends ColumnVector(layout.dataType) {

  /** Of this level alone, and where they stand in a batch. */
  val columns: Seq[FlatColumn] = layout.newColumns()
  val indexes: Range = firstFlatColumn until firstFlatColumn + columns.size

  val children: Array[CachedVector] = layout.children
    .zip(layout.children.scanLeft(indexes.end)(_ + _.width))
    .map { case (child, first) => new CachedVector(child, first, loader) }
    .toArray

  private[this] val numbers = columns.last
  private[this] val allNull = layout.kind == SqlColumnLayout.Nulls

  private var length = 0
  private[this] var pending = false

  /** The rows to keep once this is decoded, or null for all. */
  private[this] var kept: Array[Int] = _
  private[this] var keptCount = 0

  /** Null if no value is. */
  private[this] var nulls: Array[Byte] = _
  private[this] var bytes: Array[Byte] = _
  private[this] var ints: Array[Int] = _
  private[this] var longs: Array[Long] = _
  private[this] var highs: Array[Long] = _
  private[this] var floats: Array[Float] = _
  private[this] var doubles: Array[Double] = _

  /** Where each entry starts in `bytes`, or each collection in the children. */
  private[this] var offsets: Array[Int] = Array.emptyIntArray

  /** Null unless strings have a dictionary. */
  private[this] var codes: Array[Int] = _

  /** A dictionary's strings made so far, or null. Spark 4 fences memory for each one that it makes. */
  private[this] var strings: Array[UTF8String] = _

  def withDescendants: Seq[CachedVector] = this +: children.toSeq.flatMap(_.withDescendants)

  def size: Int = length

  def isPending: Boolean = pending

  /** All entries of a string column, whichever rows are kept. */
  def text: BlobColumn = numbers.asInstanceOf[BlobColumn]

  def loaded: CachedVector = {
    if (pending) loader.load(Array(this))
    this
  }

  def beginBatch(count: Int): Unit = reset(count, toDecode = true)

  def skipBatch(): Unit = reset(0, toDecode = false)

  private def reset(count: Int, toDecode: Boolean): Unit = {
    length = count
    pending = toDecode
    kept = null
    children.foreach(_.reset(count, toDecode))
  }

  /** Takes up the columns, once they are decoded. */
  def refresh(): Unit = {
    val count = length
    val flags = columns.head.asInstanceOf[ByteColumn]
    if (flags.count != 0 && flags.count != count || columns.tail.exists(_.count != count)) {
      throw Frame.damaged("a column's length differs from its batch's")
    }
    nulls = if (allNull) Array.fill[Byte](count)(1) else if (flags.count == 0) null else flags.values
    columns.lift(1).foreach {
      case column: ByteColumn => bytes = column.values
      case column: IntColumn => ints = column.values
      case column: LongColumn => longs = column.values
      case column: FloatColumn => floats = column.values
      case column: DoubleColumn => doubles = column.values
      case column =>
        val blobs = column.asInstanceOf[BlobColumn]
        bytes = blobs.data
        offsets = blobs.offsets
        codes = blobs.codesOrNull
        strings = if (codes == null) null else new Array[UTF8String](blobs.entries)
    }
    columns.lift(2).foreach(column => highs = column.asInstanceOf[LongColumn].values)
    val inChildren = if (layout.hasItems) sumLengths() else count
    children.foreach(_.length = inChildren)
    pending = false
    if (kept != null) keepOnly(kept, keptCount)
  }

  /** Closes the gaps between some rows, which are in order. Items stay where they are. */
  def keepOnly(rows: Array[Int], count: Int): Unit =
    if (pending) {
      kept = rows
      keptCount = count
    } else {
      length = count
      Gather(nulls, rows, count)
      if (layout.kind == SqlColumnLayout.Strings || layout.kind == SqlColumnLayout.Binaries) {
        if (codes == null) codes = rows else Gather(codes, rows, count)
      } else columns.tail.foreach(column => Gather(column.array, rows, count))
      if (layout.hasItems) Gather(offsets, rows, count) else children.foreach(_.keepOnly(rows, count))
    }

  private def sumLengths(): Int = {
    if (offsets.length < length) offsets = new Array[Int](length)
    var total = 0L
    var signs = 0
    var row = 0
    while (row < length) {
      offsets(row) = total.toInt
      total += ints(row)
      signs |= ints(row)
      row += 1
    }
    // Rows are laid out from these lengths with no further check. Each item counts towards the batch's decoded size.
    if (signs < 0 || total > math.min(loader.decodedBytes, Int.MaxValue.toLong)) {
      throw Frame.damaged("the length of an array or map is out of range")
    }
    total.toInt
  }

  /** Spark closes vectors after each batch, and these hold only heap arrays. */
  override def close(): Unit = ()

  override def hasNull: Boolean = nulls != null
  override def numNulls: Int = if (hasNull) (0 until length).count(isNullAt) else 0
  override def isNullAt(row: Int): Boolean = nulls != null && nulls(row) != 0

  override def getBoolean(row: Int): Boolean = bytes(row) != 0
  override def getByte(row: Int): Byte = bytes(row)
  override def getShort(row: Int): Short = ints(row).toShort
  override def getInt(row: Int): Int = ints(row)
  override def getLong(row: Int): Long = longs(row)
  override def getFloat(row: Int): Float = floats(row)
  override def getDouble(row: Int): Double = doubles(row)

  override def getInts(row: Int, count: Int): Array[Int] = copyOfRange(ints, row, row + count)
  override def getLongs(row: Int, count: Int): Array[Long] = copyOfRange(longs, row, row + count)
  override def getFloats(row: Int, count: Int): Array[Float] = copyOfRange(floats, row, row + count)
  override def getDoubles(row: Int, count: Int): Array[Double] = copyOfRange(doubles, row, row + count)

  override def getDecimal(row: Int, precision: Int, scale: Int): Decimal =
    if (isNullAt(row)) null
    else if (highs != null) Decimal(wideDecimal(row, scale), precision, scale)
    else Decimal.createUnsafe(if (longs != null) longs(row) else ints(row).toLong, precision, scale)

  private def wideDecimal(row: Int, scale: Int): BigDecimal =
    if (highs(row) == 0) BigDecimal.valueOf(longs(row), scale)
    else new BigDecimal(BigInteger.valueOf(highs(row)).shiftLeft(64).add(BigInteger.valueOf(longs(row))), scale)

  override def getUTF8String(row: Int): UTF8String =
    if (isNullAt(row)) null
    else if (strings == null) stringOf(entryOf(row))
    else {
      val entry = codes(row)
      if (strings(entry) == null) strings(entry) = stringOf(entry)
      strings(entry)
    }

  private def stringOf(entry: Int) = UTF8String.fromBytes(bytes, offsets(entry), offsets(entry + 1) - offsets(entry))

  override def getBinary(row: Int): Array[Byte] =
    if (isNullAt(row)) null else copyOfRange(bytes, offsets(entryOf(row)), offsets(entryOf(row) + 1))

  def textLength(row: Int): Int = offsets(entryOf(row) + 1) - offsets(entryOf(row))

  /** The target must have room for its length, rounded up to eight bytes of zeros. */
  def copyText(row: Int, target: Array[Byte], at: Int): Unit = {
    val from = offsets(entryOf(row))
    val size = textLength(row)
    if (size > 0 && size <= 8 && from <= bytes.length - 8 && at <= target.length - 8) {
      val word = Platform.getLong(bytes, Platform.BYTE_ARRAY_OFFSET.toLong + from)
      Platform.putLong(target, Platform.BYTE_ARRAY_OFFSET.toLong + at, word & -1L >>> 64 - 8 * size)
    } else System.arraycopy(bytes, from, target, at, size)
  }

  /** Copies numbers as they lie in memory, `width` bytes each. */
  def copyNumbers(first: Int, count: Int, width: Int, target: Array[Byte], at: Int): Unit = {
    val from = (if (width == 8) Platform.LONG_ARRAY_OFFSET else Platform.BYTE_ARRAY_OFFSET) + first.toLong * width
    Platform.copyMemory(numbers.array, from, target, Platform.BYTE_ARRAY_OFFSET.toLong + at, count.toLong * width)
  }

  def firstItem(row: Int): Int = offsets(row)
  def itemCount(row: Int): Int = ints(row)

  private def entryOf(row: Int): Int = if (codes == null) row else codes(row)

  override def getArray(row: Int): ColumnarArray =
    if (isNullAt(row)) null else new ColumnarArray(children(0).loaded, offsets(row), ints(row))

  override def getMap(row: Int): ColumnarMap =
    if (isNullAt(row)) null else new ColumnarMap(children(0).loaded, children(1).loaded, offsets(row), ints(row))

  override def getChild(ordinal: Int): ColumnVector = children(ordinal).loaded
}
