package dev.firesteel.sql

import java.math.{BigDecimal, BigInteger}
import java.time._

import scala.util.Random

import org.apache.spark.ml.linalg.{SQLDataTypes, Vectors}
import org.apache.spark.sql.functions.{col, lit}
import org.apache.spark.sql.types._
import org.apache.spark.sql.{Column, Row}

/** Seeded schemas, rows and filters. Values are few and extreme, so that filters often fall on a batch's bounds. */
final class RandomDataFrames(seed: Long) {
  private val random = new Random(seed)

  private def oneOf[T](options: T*): T = options(random.nextInt(options.size))

  private def flatType: DataType = oneOf[DataType](
    oneOf(BooleanType, ByteType, ShortType, IntegerType, LongType),
    oneOf(FloatType, DoubleType),
    oneOf(StringType, StringType, BinaryType),
    oneOf(DateType, TimestampType, TimestampNTZType, DayTimeIntervalType(), YearMonthIntervalType()),
    oneOf(1, 9, 10, 18, 19, 20, 38) match { case precision => DecimalType(precision, random.nextInt(precision + 1)) }
  )

  private def anyType(depth: Int): DataType = random.nextInt(if (depth == 0) 1 else 10) match {
    case 1 | 2 => ArrayType(anyType(depth - 1))
    case 3 => MapType(oneOf(StringType, IntegerType), anyType(depth - 1))
    case 4 | 5 => struct(Seq.fill(1 + random.nextInt(3))(anyType(depth - 1)))
    case 6 => oneOf(SQLDataTypes.VectorType, NullType, flatType, flatType)
    case _ => flatType
  }

  private def struct(types: Seq[DataType]) =
    StructType(types.zipWithIndex.map { case (dataType, index) => StructField(s"c$index", dataType) })

  private val flat = Seq.fill(4)(flatType)
  private val nullShare = oneOf(0.0, 0.1, 0.5, 0.9)

  val schema: StructType = struct(flat ++ Seq.fill(random.nextInt(4))(anyType(3)))

  val rows: Seq[Row] = Vector.fill(oneOf(1, 40, 300))(present(schema).asInstanceOf[Row])

  private def value(dataType: DataType): Any =
    if (dataType == NullType || random.nextDouble() < nullShare) null else present(dataType)

  private def long = oneOf(Long.MinValue, Long.MaxValue, random.nextLong(), small.toLong, small.toLong)
  private def small = random.nextInt(7) - 3
  private def text =
    oneOf("", "a", "\u0000", "\u00e9", "\uD83D\uDE00", "x" * 7, "x" * 31, "x" * 32) + oneOf("", "", "b", "\uFFFD")
  private def double = oneOf(Double.NaN, -0.0, 0.0, Double.NegativeInfinity, Double.PositiveInfinity, small / 4.0)

  private def present(dataType: DataType): Any = dataType match {
    case BooleanType => random.nextBoolean()
    case ByteType => oneOf(Byte.MinValue, Byte.MaxValue, small.toByte)
    case ShortType => oneOf(Short.MinValue, Short.MaxValue, small.toShort)
    case IntegerType => oneOf(Int.MinValue, Int.MaxValue, small)
    case LongType => long
    case FloatType => double.toFloat
    case DoubleType => double
    case StringType => text
    case BinaryType => text.getBytes("UTF-16LE")
    case DateType => LocalDate.ofEpochDay(small * 1000L)
    case TimestampType => Instant.ofEpochSecond(small * 1000000L, 1000)
    case TimestampNTZType => LocalDateTime.of(2000 + small, 1, 1, 0, 0)
    case _: DayTimeIntervalType => Duration.ofHours(small.toLong)
    case _: YearMonthIntervalType => Period.ofMonths(small)
    case decimal: DecimalType =>
      val limit = BigInteger.TEN.pow(decimal.precision)
      val unscaled = oneOf(limit.subtract(BigInteger.ONE), BigInteger.valueOf(long), BigInteger.ONE.shiftLeft(64))
      new BigDecimal(oneOf(unscaled, unscaled.negate).remainder(limit), decimal.scale)
    case ArrayType(element, _) => Vector.fill(random.nextInt(4))(value(element))
    case MapType(key, item, _) => Vector.fill(random.nextInt(3))(present(key) -> value(item)).toMap
    case struct: StructType => Row.fromSeq(struct.map(field => value(field.dataType)))
    case _ => oneOf(Vectors.dense(small.toDouble, 0.5), Vectors.sparse(9, Array(4), Array(small.toDouble)))
  }

  def filter(): Column = {
    val index = random.nextInt(flat.size)
    val column = col(s"c$index")
    def literal = lit(present(flat(index))).cast(flat(index))
    random.nextInt(14) match {
      case 0 => column === literal
      case 1 => column <=> literal
      case 2 => oneOf(column < literal, literal > column)
      case 3 => oneOf(column <= literal, literal >= column)
      case 4 => oneOf(column > literal, literal < column)
      case 5 => oneOf(column >= literal, literal <= column)
      case 6 => oneOf(column.isNull, column.isNotNull)
      case 7 => column.isin(Seq.fill(oneOf(2, 30))(literal) :+ lit(null): _*)
      case 8 => !filter()
      case 9 => filter() || filter()
      case 10 => filter() && filter()
      case _ if flat(index) == StringType =>
        oneOf(column.startsWith(text), column.endsWith(text), column.contains(text))
      case _ => filter()
    }
  }
}
