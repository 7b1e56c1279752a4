package dev.firesteel.sql.program

import scala.collection.mutable
import scala.reflect.{ClassTag, classTag}
import scala.util.{Failure, Success, Try}

import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{Product => _, _}
import org.apache.spark.sql.types._

/** The native half of one aggregate function. Its names are those of `aggregate/mod.rs`.
  *
  * @param parts what it gives for each field of Spark's buffer, unless `filledBy` makes that buffer from them
  * @param lazyArgument one that Spark computes for only some rows, so that it must not fail here
  */
private[program] final case class Accumulation(
    function: Any,
    args: Seq[Expression],
    parts: Seq[Any],
    filledBy: Option[TypedImperativeAggregate[_]] = None,
    lazyArgument: Option[Expression] = None
)

/** One use of an aggregate function in a query.
  *
  * @param checksEachRow whether Spark keeps the buffer in a row, where a decimal that is too large becomes null at once
  */
private[program] final class AggregateSite[+F <: AggregateFunction](
    val function: F,
    filter: Option[Expression],
    val checksEachRow: Boolean
) {
  def argument: Expression = function.children.head
  def bufferTypes: Seq[DataType] = function.aggBufferAttributes.map(_.dataType)

  def require(holds: Boolean): Unit = if (!holds) {
    val types = function.children.filterNot(_.foldable).map(_.dataType.simpleString)
    throw new Unsupported(s"${function.prettyName} of ${types.mkString(", ")}")
  }

  /** A row that the filter drops is as good as a null. */
  def filtered(value: Expression): Expression = filter.fold(value)(If(_, value, Literal(null, value.dataType)))

  /** Whether a row passes the filter and has all these values. */
  def has(values: Seq[Expression]): Expression = values match {
    case Seq() => filter.getOrElse(Literal.TrueLiteral)
    case Seq(only) => IsNotNull(filtered(only))
    case _ => filtered(values.map(IsNotNull(_): Expression).reduce(And))
  }
}

/** The table of aggregate functions that have an accumulator. */
private[firesteel] object Aggregates {
  private val rows = mutable.LinkedHashMap.empty[Class[_], (String, AggregateSite[AggregateFunction] => Accumulation)]

  /** For the manual. */
  def listed: Seq[String] = rows.values.map(_._1).filter(_.nonEmpty).toList

  /** Throws [[Unsupported]]. */
  private[program] def translate(site: AggregateSite[AggregateFunction]): Accumulation = {
    site.require(rows.contains(site.function.getClass))
    val accumulation = rows(site.function.getClass)._2(site)
    site.require(accumulation.filledBy.nonEmpty || accumulation.parts.size == site.bufferTypes.size)
    accumulation
  }

  // Spark does not compute what it knows is not null.
  row[Count]("`count`, `count_if`") { f =>
    Accumulation("Count", Seq(f.has(f.function.children.filter(_.nullable))), Seq("Count"))
  }

  row[Sum]("`sum`, `avg`")(f =>
    summing(f, if (f.bufferTypes.size == 1) Seq("Value") else Seq("ValueOrZero", "IsEmpty"))
  )
  row[Average]()(summing(_, Seq("ValueOrZero", "Count")))

  row[Min]("`min`, `max`, `every`, `some`")(extreme(greatest = false))
  row[Max]()(extreme(greatest = true))
  row[MinBy]("`min_by`, `max_by`")(extremeBy(greatest = false))
  row[MaxBy]()(extremeBy(greatest = true))
  row[First]("`first`, `last`, `any_value`")(f =>
    end("First", f, f.function.ignoreNulls).copy(lazyArgument = Some(f.argument))
  )
  row[Last]()(f => end("Last", f, f.function.ignoreNulls))

  row[BitAndAgg]("`bit_and`, `bit_or`, `bit_xor`")(bits("And"))
  row[BitOrAgg]()(bits("Or"))
  row[BitXorAgg]()(bits("Xor"))

  row[VariancePop]("the variances and standard deviations, `skewness`, `kurtosis`")(moments)
  row[VarianceSamp]()(moments)
  row[StddevPop]()(moments)
  row[StddevSamp]()(moments)
  row[Skewness]()(moments)
  row[Kurtosis]()(moments)
  row[Corr]("`corr`, `covar_pop`, `covar_samp`")(comoments)
  row[CovPopulation]()(comoments)
  row[CovSample]()(comoments)

  row[HyperLogLogPlusPlus]("`approx_count_distinct`") { f =>
    val precision = math.ceil(2 * math.log(1.106 / f.function.relativeSD) / math.log(2)).toInt
    f.require(isComparable(f.argument.dataType) && precision <= 18 && f.bufferTypes.size == (1 << precision) / 10 + 1)
    Accumulation(Map("HyperLogLog" -> Map("precision" -> precision)), Seq(f.filtered(f.argument)), nths(f))
  }

  row[CollectList]("`collect_list`, `collect_set`")(collecting("List"))
  row[CollectSet]() { f =>
    // In some releases, no NaN equals another.
    f.require(!contains(f.argument.dataType)(isFloat))
    collecting("Set")(f)
  }
  row[Percentile]("`percentile`, `median`, `mode`") { f =>
    f.require(f.function.frequencyExpression == Literal(1L))
    counting(f)
  }
  row[PercentileDisc]()(counting)
  row[Mode]() { f =>
    f.require(!isFloat(f.argument.dataType) && f.argument.dataType != BinaryType)
    counting(f)
  }

  private def row[F <: AggregateFunction: ClassTag](covers: String = "")(make: AggregateSite[F] => Accumulation): Unit =
    rows(classTag[F].runtimeClass) = (covers, site => make(site.asInstanceOf[AggregateSite[F]]))

  private type AnySite = AggregateSite[AggregateFunction]

  private def nths(f: AnySite) = f.bufferTypes.indices.map(index => Map("Nth" -> index))

  private def summing(f: AggregateSite[DeclarativeAggregate], parts: Seq[String]): Accumulation = {
    val (from, total) = (f.argument.dataType, f.bufferTypes.head)
    if (total == DoubleType) {
      f.require(isFloat(from) || isIntegral(from))
      Accumulation("FloatSum", Seq(f.filtered(if (isFloat(from)) f.argument else Cast(f.argument, DoubleType))), parts)
    } else {
      f.require(scaleOf(from) == scaleOf(total) && (scaleOf(from).nonEmpty || total.isInstanceOf[DayTimeIntervalType]))
      val overflow =
        if (!total.isInstanceOf[DecimalType]) overflowOf(f) else if (f.checksEachRow) "NullAtOnce" else "NullAtEnd"
      val options = Map[String, Any]("limit" -> rangeOf(total).get._2, "overflow" -> overflow)
      Accumulation(Map("Sum" -> options), Seq(f.filtered(f.argument)), parts)
    }
  }

  /** The mode belongs to each function, and releases keep it in different places, so its own addition is tried. */
  private def overflowOf(f: AggregateSite[DeclarativeAggregate]): Any = {
    val total = f.bufferTypes.head
    val addition = f.function.mergeExpressions.head.collectFirst { case add: Add => add }
    f.require(addition.nonEmpty)
    Try(addition.get.withNewChildren(Seq(Long.MaxValue, 1L).map(Literal(_, total))).eval()) match {
      case Success(Long.MinValue) => "Wraps"
      case Failure(_: ArithmeticException) =>
        val bound = addition.get.withNewChildren(Seq(0, 1).map(BoundReference(_, total, nullable = false)))
        Map("Fails" -> Question(Seq(bound), 2, isPure = true, isSpeculative = false, sharesWork = false)(() => Nil))
      case outcome =>
        f.require(outcome == Success(null))
        "NullAtOnce"
    }
  }

  private def extreme(greatest: Boolean)(f: AnySite) = {
    f.require(isComparable(f.argument.dataType))
    Accumulation(Map("Extreme" -> Map("greatest" -> greatest)), Seq(f.filtered(f.argument)), Seq("Value"))
  }

  private def extremeBy(greatest: Boolean)(f: AnySite) = {
    val ordering = f.function.children(1)
    f.require(isComparable(ordering.dataType))
    val function = Map("ExtremeBy" -> Map("greatest" -> greatest))
    Accumulation(
      function,
      Seq(f.argument, f.filtered(ordering)),
      Seq("Value", "Ordering"),
      lazyArgument = Some(f.argument)
    )
  }

  private def end(name: String, f: AnySite, ignoresNulls: Boolean) =
    Accumulation(
      name,
      Seq(f.filtered(f.argument), f.has(if (ignoresNulls) Seq(f.argument) else Nil)),
      Seq("Value", "IsSet")
    )

  private def bits(operator: String)(f: AnySite) =
    Accumulation(Map("Bits" -> operator), Seq(f.filtered(f.argument)), Seq("Value"))

  private def moments(f: AnySite) = {
    f.require(f.argument.dataType == DoubleType)
    Accumulation(Map("Moments" -> Map("order" -> (f.bufferTypes.size - 1))), Seq(f.filtered(f.argument)), nths(f))
  }

  private def comoments(f: AnySite) = {
    f.require(f.function.children.forall(_.dataType == DoubleType))
    Accumulation(
      "Comoments",
      f.function.children.map(f.filtered),
      nths(f),
      lazyArgument = f.function.children.lastOption
    )
  }

  private def collecting(name: String)(f: AggregateSite[TypedImperativeAggregate[_]]) = {
    // Newer releases can keep nulls.
    f.require(equalsByBytes(f.argument.dataType) && !f.function.dataType.asInstanceOf[ArrayType].containsNull)
    Accumulation(name, Seq(f.filtered(f.argument)), Seq("Items"), Some(f.function))
  }

  private def counting(f: AggregateSite[TypedImperativeAggregate[_]]) = {
    f.require(isComparable(f.argument.dataType))
    Accumulation("Set", Seq(f.filtered(f.argument)), Seq("Items", "Counts"), Some(f.function))
  }
}
