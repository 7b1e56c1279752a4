package dev.firesteel.sql.program

import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** The SQL types that the native scan computes with: whole numbers, floats and text. */
private[program] object NativeTypes {
  def isIntegral(dataType: DataType): Boolean = Seq(ByteType, ShortType, IntegerType, LongType).contains(dataType)
  def isFloat(dataType: DataType): Boolean = dataType == FloatType || dataType == DoubleType

  /** A string under a collation is of another type. */
  def isText(dataType: DataType): Boolean = dataType == StringType || dataType == BinaryType

  /** The least and greatest value of a type that is a whole number, or the digits of one. */
  def rangeOf(dataType: DataType): Option[(BigInt, BigInt)] = dataType match {
    case BooleanType => Some((0, 1))
    case ByteType | ShortType | IntegerType | LongType | DateType | TimestampType | TimestampNTZType |
        _: YearMonthIntervalType | _: DayTimeIntervalType =>
      val half = BigInt(1) << (dataType.defaultSize * 8 - 1)
      Some((-half, half - 1))
    case decimal: DecimalType if decimal.scale >= 0 =>
      Some((1 - tenTo(decimal.precision), tenTo(decimal.precision) - 1))
    case _ => None
  }

  def isKnown(dataType: DataType): Boolean = isFloat(dataType) || isText(dataType) || rangeOf(dataType).nonEmpty

  def scaleOf(dataType: DataType): Option[Int] = dataType match {
    case decimal: DecimalType => Some(decimal.scale).filter(_ >= 0)
    case _ => Some(0).filter(_ => isIntegral(dataType))
  }

  def tenTo(power: Int): BigInt = BigInt(10).pow(power)

  // Of values as Spark holds them, and not null.

  def digitsOf(value: Any, dataType: DataType): BigInt = value match {
    case flag: Boolean => if (flag) 1 else 0
    case decimal: Decimal => BigInt(decimal.toJavaBigDecimal.setScale(scaleOf(dataType).get).unscaledValue)
    case number => BigInt(number.asInstanceOf[Number].longValue)
  }

  def bytesOf(value: Any): Array[Byte] = value match {
    case text: UTF8String => text.clone.getBytes
    case bytes => bytes.asInstanceOf[Array[Byte]].clone
  }
}
