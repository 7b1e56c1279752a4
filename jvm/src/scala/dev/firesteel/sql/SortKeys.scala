package dev.firesteel.sql

import java.nio.ByteBuffer
import java.util.Arrays

import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** Bytes that sort as SQL sorts the values they stand for. Long or huge values may share a key. */
private[sql] object SortKeys {
  final val MaxBytes = 32

  /** `exact` says that no other value has this key. */
  final case class Key(bytes: Array[Byte], exact: Boolean) {

    /** Of a number's key, the inverse of `ofLong`. */
    def toLong: Long = ByteBuffer.wrap(bytes).getLong ^ Long.MinValue
  }

  def ofAll(values: Seq[Any], dataType: DataType): Option[Seq[Key]] =
    Some(values.toVector.flatMap(of(_, dataType))).filter(_.size == values.size)

  /** None where the order is not certain, as under a collation or for a type of a later Spark. */
  def of(value: Any, dataType: DataType): Option[Key] = (value, dataType) match {
    case (flag: Boolean, BooleanType) => exactly(if (flag) 1 else 0)
    case (number: Float, FloatType) => exactly(ordered(number.toDouble))
    case (number: Double, DoubleType) => exactly(ordered(number))
    case (number: Number, _) if isIntegral(dataType) => exactly(number.longValue)
    case (number: Decimal, declared: DecimalType) if number.scale == declared.scale =>
      val unscaled = number.toJavaBigDecimal.unscaledValue
      if (unscaled.bitLength < 63) exactly(unscaled.longValue) else None
    case (text: UTF8String, _) if dataType == StringType => of(text.getBytes, BinaryType)
    case (bytes: Array[Byte], BinaryType) => Some(Key(bytes.take(MaxBytes), bytes.length < MaxBytes))
    case _ => None
  }

  def ofLong(value: Long): Array[Byte] = ByteBuffer.allocate(8).putLong(value ^ Long.MinValue).array

  def ofText(data: Array[Byte], from: Int, until: Int): Array[Byte] =
    Arrays.copyOfRange(data, from, from + math.min(until - from, MaxBytes))

  /** SQL puts every NaN above infinity, and takes -0.0 for 0.0. */
  def ordered(value: Double): Long = {
    val bits = java.lang.Double.doubleToLongBits(value + 0.0)
    bits ^ (bits >> 63 >>> 1)
  }

  /** The first eight bytes, as a signed number that sorts like them. */
  def prefix(data: Array[Byte], from: Int, until: Int): Long =
    if (from > data.length - 8) prefix(Arrays.copyOfRange(data, from, from + 8), 0, until - from)
    else {
      val word = java.lang.Long.reverseBytes(Platform.getLong(data, Platform.BYTE_ARRAY_OFFSET.toLong + from))
      val bits = math.min(until - from, 8) * 4
      // In two steps, since a shift by 64 would be none.
      word & ~(-1L >>> bits >>> bits) ^ Long.MinValue
    }

  def compare(left: Array[Byte], right: Array[Byte]): Int = compare(left, 0, left.length, right)

  def compare(data: Array[Byte], from: Int, until: Int, key: Array[Byte]): Int = {
    val shared = math.min(until - from, key.length)
    var index = 0
    while (index < shared && data(from + index) == key(index)) index += 1
    if (index < shared) (data(from + index) & 0xff) - (key(index) & 0xff) else until - from - key.length
  }

  private def exactly(value: Long) = Some(Key(ofLong(value), exact = true))

  private def isIntegral(dataType: DataType) = dataType match {
    case ByteType | ShortType | IntegerType | LongType | DateType | TimestampType | TimestampNTZType => true
    case _: YearMonthIntervalType | _: DayTimeIntervalType => true
    case _ => false
  }
}
