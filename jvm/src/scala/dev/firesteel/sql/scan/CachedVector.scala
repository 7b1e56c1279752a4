package dev.firesteel.sql.scan

import java.math.{BigDecimal, BigInteger}
import java.util.Arrays.copyOfRange

import dev.firesteel.ffi.{
  BlobColumn,
  ByteColumn,
  DoubleColumn,
  FlatColumn,
  FlatColumnGroup,
  FloatColumn,
  IntColumn,
  LongColumn,
  NativeScan
}
import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.sql.types.Decimal
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarArray, ColumnarMap}
import org.apache.spark.unsafe.types.UTF8String

/** A decoded column, reused for each batch. One final class for every type, so that calls to it inline. */
private[sql] final class CachedVector(val layout: SqlColumnLayout, firstFlatColumn: Int, scan: NativeScan)
    extends ColumnVector(layout.dataType) {

  /** Of this level alone. */
  private[this] val columns: Seq[FlatColumn] = layout.newColumns()
  private[this] val indexes = firstFlatColumn until firstFlatColumn + columns.size
  private[this] val group = new FlatColumnGroup(columns.toArray, indexes.toArray)

  val children: Array[CachedVector] = layout.children
    .zip(layout.children.scanLeft(indexes.end)(_ + _.width))
    .map { case (child, first) => new CachedVector(child, first, scan) }
    .toArray

  private[this] var pending = false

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

  def loaded: CachedVector = {
    if (pending) load()
    this
  }

  /** What is nested in a column is decoded when it is first asked for, which may be never. */
  def beginBatch(): Unit = {
    pending = true
    children.foreach(_.beginBatch())
  }

  /** The scan has checked that the columns' lengths agree. */
  private def load(): Unit = {
    group.decode(scan)
    val flags = columns.head.asInstanceOf[ByteColumn]
    nulls = if (flags.count == 0) null else flags.values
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
    if (layout.hasItems) sumLengths(columns(1).count)
    pending = false
  }

  private def sumLengths(count: Int): Unit = {
    if (offsets.length <= count) offsets = new Array[Int](count + 1)
    var row = 0
    while (row < count) {
      offsets(row + 1) = offsets(row) + ints(row)
      row += 1
    }
  }

  /** Spark closes vectors after each batch, and these hold only heap arrays. */
  override def close(): Unit = ()

  override def hasNull: Boolean = nulls != null
  override def numNulls: Int = if (hasNull) (0 until columns.head.count).count(isNullAt) else 0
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

  private def entryOf(row: Int): Int = if (codes == null) row else codes(row)

  override def getArray(row: Int): ColumnarArray =
    if (isNullAt(row)) null else new ColumnarArray(children(0).loaded, offsets(row), ints(row))

  override def getMap(row: Int): ColumnarMap =
    if (isNullAt(row)) null else new ColumnarMap(children(0).loaded, children(1).loaded, offsets(row), ints(row))

  override def getChild(ordinal: Int): ColumnVector = children(ordinal).loaded
}
