package dev.firesteel.sql.program

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{ExprId, InterpretedUnsafeProjection, Literal}
import org.apache.spark.sql.types.{DataType, Decimal, DecimalType}
import org.apache.spark.unsafe.types.UTF8String

/** A value that is the same for every row. */
private[program] sealed trait Constant

private[program] object Constant {
  case object Null extends Constant
  final case class Truth(value: Boolean) extends Constant
  final case class Exact(value: BigInt) extends Constant

  /** As its text, which tells -0.0 from 0.0 and lets NaN equal itself. */
  final case class Float(value: String) extends Constant
  final case class Text(bytes: Bytes) extends Constant

  /** The result of a subquery, which is known only when the query runs. */
  final case class Parameter(subquery: ExprId, dataType: DataType) extends Constant

  /** From a value as Spark holds it. */
  def of(value: Any, dataType: DataType): Constant = (value, dataType) match {
    case (null, _) => Null
    case (flag: Boolean, _) => Truth(flag)
    case (_: Double | _: scala.Float, _) => Float(value.asInstanceOf[Number].doubleValue.toString)
    case (digits: Decimal, decimal: DecimalType) =>
      Exact(BigInt(digits.toJavaBigDecimal.setScale(decimal.scale).unscaledValue))
    case (number: Number, _) => Exact(BigInt(number.longValue))
    case (text: UTF8String, _) => Text(Bytes(text.clone.getBytes))
    case _ =>
      val row = InterpretedUnsafeProjection.createProjection(Seq(Literal(value, dataType)))(InternalRow.empty)
      Text(Bytes(row.getBinary(0)))
  }
}

/** Text in a program. Unlike an array, it equals a copy of itself, and sorts as Spark's strings do. */
private[program] final case class Bytes(text: UTF8String) extends Ordered[Bytes] {
  override def compare(other: Bytes): Int =
    org.apache.spark.unsafe.types.ByteArray.compareBinary(text.getBytes, other.text.getBytes)

  def isUnicode: Boolean = UTF8String.fromString(text.toString) == text

  override def toString: String = s"'$text'"
}

private[program] object Bytes {
  def apply(bytes: Array[Byte]): Bytes = Bytes(UTF8String.fromBytes(bytes))
  def of(text: String): Bytes = Bytes(UTF8String.fromString(text))
}
