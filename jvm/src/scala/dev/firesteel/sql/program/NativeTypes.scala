package dev.firesteel.sql.program

import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.sql.types._

/** What the native scan makes of SQL's types. Kernels compute with whole numbers, floats and text. Any other value is
  * carried as its bytes.
  */
private[program] object NativeTypes {
  def isIntegral(dataType: DataType): Boolean = Seq(ByteType, ShortType, IntegerType, LongType).contains(dataType)
  def isFloat(dataType: DataType): Boolean = dataType == FloatType || dataType == DoubleType
  def isTime(dataType: DataType): Boolean = dataType == TimestampType || dataType == TimestampNTZType

  /** A string under a collation is of another type. */
  def isText(dataType: DataType): Boolean = dataType == StringType || dataType == BinaryType

  /** The least and greatest value of a type that is a whole number, or the digits of one. */
  def rangeOf(dataType: DataType): Option[(BigInt, BigInt)] = dataType match {
    case ByteType | ShortType | IntegerType | LongType | DateType | TimestampType | TimestampNTZType |
        _: YearMonthIntervalType | _: DayTimeIntervalType =>
      val half = BigInt(1) << (dataType.defaultSize * 8 - 1)
      Some((-half, half - 1))
    case decimal: DecimalType if decimal.scale >= 0 =>
      Some((1 - tenTo(decimal.precision), tenTo(decimal.precision) - 1))
    case _ => None
  }

  /** No value of the type has a greater magnitude. */
  def boundOf(dataType: DataType): BigInt = rangeOf(dataType).fold(BigInt(0))(range => range._2.max(-range._1))

  /** Whether kernels can compare its values as Spark does. */
  def isComparable(dataType: DataType): Boolean =
    dataType == BooleanType || isFloat(dataType) || isText(dataType) || rangeOf(dataType).nonEmpty

  /** Whether Spark takes two values for the same only if their bytes are. */
  def equalsByBytes(dataType: DataType): Boolean =
    !contains(dataType)(part => part.isInstanceOf[StringType] && part != StringType)

  def contains(dataType: DataType)(test: DataType => Boolean): Boolean = test(dataType) || (dataType match {
    case ArrayType(item, _) => contains(item)(test)
    case MapType(key, value, _) => contains(key)(test) || contains(value)(test)
    case StructType(fields) => fields.exists(field => contains(field.dataType)(test))
    case _ => false
  })

  /** Of a number that is not a float. */
  def scaleOf(dataType: DataType): Option[Int] = dataType match {
    case decimal: DecimalType if decimal.scale >= 0 => Some(decimal.scale)
    case _ => if (isIntegral(dataType)) Some(0) else None
  }

  def tenTo(power: Int): BigInt = BigInt(10).pow(power)

  /** The name in `layout.rs` for a value of this type. Throws [[Unsupported]]. */
  def kindOf(dataType: DataType): String = SqlColumnLayout.of(dataType) match {
    case Some(layout) if layout.kind.isNested => "Text"
    case Some(layout) if layout.kind == SqlColumnLayout.Nulls => "Booleans"
    case Some(layout) => layout.nativeKind
    case None => throw new Unsupported(s"a value of type ${dataType.simpleString}")
  }
}

/** The scan cannot be sure of giving what Spark gives. */
private[firesteel] final class Unsupported(val what: String) extends Exception(what, null, false, false)

private[firesteel] object Unsupported {

  /** Gives what stood in the way, if something did. */
  def attempt[T](translation: => T): Either[String, T] =
    try Right(translation)
    catch {
      case refusal: Unsupported => Left(refusal.what)
      // Such as a literal that does not fit its type, or an expression that this release has changed.
      case cause @ (scala.util.control.NonFatal(_) | _: LinkageError) => Left(cause.getClass.getSimpleName)
    }
}
