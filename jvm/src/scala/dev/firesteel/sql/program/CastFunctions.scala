package dev.firesteel.sql.program

import dev.firesteel.sql.program.DateFunctions.{MicrosPerDay, MicrosPerSecond, fromLocal, localTime}
import dev.firesteel.sql.program.Kernels._
import dev.firesteel.sql.program.NativeTypes._
import dev.firesteel.sql.program.NumberFunctions.{digitsOf, toFloat, truncate}
import org.apache.spark.sql.catalyst.expressions.{Cast, Literal, PreciseTimestampConversion}
import org.apache.spark.sql.types._

private[program] object CastFunctions extends FunctionGroup("Casts") {
  cast("") { case (from, to) if from == to && isComparable(to) => _(0) }

  cast("between numbers, but not between a `FLOAT` and a decimal") {
    case (FloatType, DoubleType) => _(0)
    case (DoubleType, FloatType) => f => fit(f(0), FloatType)
    case (from: DecimalType, to) if isIntegral(to) => f => fit(rescale(f(0), from.scale, 0, "TowardZero"), to)
    case (from, to) if scaleOf(from).nonEmpty && scaleOf(to).nonEmpty =>
      f => fit(rescale(f(0), f.scale(0), scaleOf(to).get), to)
    case (from, DoubleType) if scaleOf(from).nonEmpty => f => toFloat(f(0), f.scale(0))
    case (from, FloatType) if isIntegral(from) => f => toFloat(f(0), 0, "Floats")
    case (from, to) if isFloat(from) && isIntegral(to) => f => fit(truncate(f(0)), to)
    case (DoubleType, to: DecimalType) => f => fit(digitsOf(f(0), to.scale, "HalfUp", Risks.Failure), to)
  }

  cast("between integers and booleans") {
    case (BooleanType, to) if isIntegral(to) => f => callWith("boolean_to_exact", "Longs", f.all, bound = 1)
    case (from, BooleanType) if isIntegral(from) => f => not(equal(f(0), exact(0)))
  }

  cast("from a string to an integer, a decimal, a `DOUBLE` or a date") {
    case (StringType, DoubleType) =>
      f => {
        val isLenient = f.givesNull(Literal("no number"))
        val risks = if (isLenient) Risks.Unusual else Risks.Failure
        callWith("parse_float", "Doubles", Seq(f.text(0)), Map("bad_gives_null" -> isLenient), risks = risks)
      }
    case (StringType, to) if scaleOf(to).exists(_ <= 12) =>
      f =>
        fit(
          callWith("parse_exact", "Longs", Seq(f.text(0)), Map("scale" -> scaleOf(to).get), tenTo(18), Risks.Failure),
          to
        )
    case (StringType, DateType) =>
      f => callWith("parse_date", "Ints", Seq(f.text(0)), bound = 3000000, risks = Risks.Failure)
  }

  cast("from an integer to a string") {
    case (from, to) if isIntegral(from) && to == StringType => f => call("format_integer", "Text", f(0))
  }

  cast("between dates and timestamps") {
    case (from, DateType) if isTime(from) => f => divideBy(localTime(f), MicrosPerDay)
    case (DateType, TimestampType) => f => fromLocal(multiplyBy(f(0), MicrosPerDay), f.expression)
    case (DateType, TimestampNTZType) => f => fit(multiplyBy(f(0), MicrosPerDay), TimestampNTZType)
    case (TimestampType, TimestampNTZType) => localTime
    case (TimestampNTZType, TimestampType) => f => fromLocal(f(0), f.expression)
  }

  cast("between timestamps and `BIGINT`") {
    case (TimestampType, LongType) => f => divideBy(f(0), MicrosPerSecond)
    case (LongType, TimestampType) => f => fit(multiplyBy(f(0), MicrosPerSecond), TimestampType)
  }

  // Spark computes the bounds of a `window` on the microseconds.
  row[PreciseTimestampConversion]() { f =>
    f.require(Seq(f.typeOf(0), f.dataType).forall(side => side == LongType || isTime(side)))
    f(0)
  }

  private def cast(covers: String)(between: PartialFunction[(DataType, DataType), Site[Cast] => Node]): Unit =
    row[Cast](covers)(f => between.lift((f.typeOf(0), f.dataType)).getOrElse(f.decline)(f))
}
