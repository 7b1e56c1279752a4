package dev.firesteel.sql.program

import scala.util.{Success, Try}

import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

/** Arithmetic, casts and the parts of dates.
  *
  * Whatever leaves its type's range is unusual, and so goes to Spark, which wraps, fails or gives null as its mode says.
  */
private final class NumberTranslation(terms: Terms, translate: Expression => Term) {
  private val MicrosPerDay = 86400000000L

  def of(expression: Expression): Option[Term] = {
    def child = translate(expression.children.head)
    def fitted(value: Term) = fit(value, expression.dataType)
    def both(operation: Terms.Operation) = terms.arithmetic(operation, child, translate(expression.children(1)))
    val isNumber = scaleOf(expression.dataType).nonEmpty || isFloat(expression.dataType)
    Some(expression).collect {
      case cast: Cast => convert(cast)
      case _: UnscaledValue | _: UnaryPositive => child
      case _: Add if isNumber => sum(Terms.Add, expression)
      case _: Subtract if isNumber => sum(Terms.Subtract, expression)
      case _: Multiply if isNumber => product(expression)
      case _: Divide if isFloat(expression.dataType) => fitted(division(Terms.Divide, expression))
      case _: IntegralDivide if expression.children.forall(part => isIntegral(part.dataType)) =>
        fitted(division(Terms.Divide, expression))
      case _: Remainder if isFloat(expression.dataType) || isIntegral(expression.dataType) =>
        division(Terms.Remainder, expression)
      case pmod: Pmod if isIntegral(pmod.dataType) && isPositiveLiteral(pmod.right) => both(Terms.FloorRemainder)
      case _: UnaryMinus if isFloat(expression.dataType) => terms.arithmetic(Terms.Multiply, child, terms.float(-1))
      case _: UnaryMinus if isIntegral(expression.dataType) => fitted(terms.by(Terms.Multiply, child, -1))
      case _: Abs if isIntegral(expression.dataType) =>
        fitted(terms.choose(terms.less(child, terms.exact(0)), terms.by(Terms.Multiply, child, -1), child))
      case _: DateAdd => fitted(both(Terms.Add))
      case _: DateSub | _: DateDiff => fitted(both(Terms.Subtract))
      case _: Year => terms.datePart(child, Terms.Year)
      case _: Month => terms.datePart(child, Terms.Month)
      case _: DayOfMonth => terms.datePart(child, Terms.Day)
      case _: DayOfYear => terms.datePart(child, Terms.DayOfYear)
      case _: Quarter => terms.by(Terms.FloorDivide, terms.by(Terms.Add, terms.datePart(child, Terms.Month), 2), 3)
      // Day 0 was a Thursday.
      case _: WeekDay => terms.by(Terms.FloorRemainder, terms.by(Terms.Add, child, 3), 7)
      case _: DayOfWeek => terms.by(Terms.Add, terms.by(Terms.FloorRemainder, terms.by(Terms.Add, child, 4), 7), 1)
      case hour: Hour => timePart(hour, 3600, 24)
      case minute: Minute => timePart(minute, 60, 60)
      case second: Second => timePart(second, 1, 60)
    }
  }

  private def fit(value: Term, dataType: DataType): Term = rangeOf(dataType) match {
    case Some((least, most)) => terms.within(value, least, most)
    // A double has over twice a float's digits, so rounding twice gives what the float's own operation would.
    case None => if (dataType == FloatType) terms.toFloat(value, 0, single = true) else value
  }

  private def scale(of: Expression) = scaleOf(of.dataType).getOrElse(0)

  private def rescale(value: Term, from: Int, to: Int): Term =
    if (math.abs(from - to) > DecimalType.MAX_PRECISION) throw new Unsupported("a decimal with so many digits")
    else if (to == from) value
    else terms.by(if (to > from) Terms.Multiply else Terms.RoundDivide, value, tenTo(math.abs(to - from)))

  private def sum(operation: Terms.Operation, expression: Expression): Term = {
    val common = expression.children.map(scale).max
    val operands = expression.children.map(part => rescale(translate(part), scale(part), common))
    rounded(terms.arithmetic(operation, operands.head, operands(1)), common, expression)
  }

  private def product(expression: Expression): Term = {
    val operands = expression.children.map(translate)
    rounded(
      terms.arithmetic(Terms.Multiply, operands.head, operands(1)),
      expression.children.map(scale).sum,
      expression
    )
  }

  /** Releases differ in how they round past 38 digits. */
  private def rounded(exact: Term, exactScale: Int, result: Expression): Term =
    if (exactScale == scale(result)) fit(exact, result.dataType)
    else fit(rescale(fit(exact, DecimalType.SYSTEM_DEFAULT), exactScale, scale(result)), result.dataType)

  private def division(operation: Terms.Operation, expression: Expression): Term = {
    val (left, right) = (expression.children.head, expression.children(1))
    val isSafe =
      isPositiveLiteral(right) || givesNull(expression, expression.children.map(part => Literal.default(part.dataType)))
    terms.arithmetic(operation, translate(left), translate(right), zeroGivesNull = isSafe)
  }

  /** The mode belongs to each expression, and releases keep it in different places, so the expression itself is asked. */
  private def givesNull(expression: Expression, operands: Seq[Expression]) =
    Try(expression.withNewChildren(operands).eval()) == Success(null)

  private def isPositiveLiteral(expression: Expression) = expression match {
    case Literal(number: Number, _) => number.doubleValue > 0
    case _ => false
  }

  private def convert(cast: Cast): Term = {
    val (from, to) = (cast.child.dataType, cast.dataType)
    def value = translate(cast.child)
    (from, to) match {
      case _ if from == to && isKnown(to) => value
      case (FloatType, DoubleType) => value
      case (BooleanType, _) if isIntegral(to) => value
      case (_, BooleanType) if isIntegral(from) => terms.not(terms.equal(value, terms.exact(0)))
      case _ if isIntegral(from) && isIntegral(to) => if (from.defaultSize < to.defaultSize) value else fit(value, to)
      case (_: DecimalType, _) if isIntegral(to) => fit(terms.by(Terms.Divide, value, tenTo(scale(cast.child))), to)
      case _ if scaleOf(from).nonEmpty && scaleOf(to).nonEmpty =>
        fit(rescale(value, scale(cast.child), scale(cast)), to)
      case (_, DoubleType) if scaleOf(from).nonEmpty => terms.toFloat(value, scale(cast.child), single = false)
      case (_, FloatType) if isIntegral(from) || from == DoubleType => terms.toFloat(value, 0, single = true)
      case _ if isFloat(from) && isIntegral(to) => fit(terms.truncate(value), to)
      case (_, DoubleType) if from == StringType => terms.parse(value, givesNull(cast, Seq(Literal("no number"))))
      case (TimestampType | TimestampNTZType, DateType) => terms.by(Terms.FloorDivide, localTime(cast), MicrosPerDay)
      case _ => throw new Unsupported(s"a cast from ${from.simpleString} to ${to.simpleString}")
    }
  }

  private def localTime(expression: TimeZoneAwareExpression): Term = {
    val time = expression.children.head
    if (time.dataType == TimestampNTZType) translate(time)
    else if (time.dataType == TimestampType) terms.localTime(translate(time), expression.zoneId)
    else throw new Unsupported(s"${expression.prettyName} of ${time.dataType.simpleString}")
  }

  private def timePart(expression: TimeZoneAwareExpression, seconds: Int, count: Int): Term =
    terms.by(Terms.FloorRemainder, terms.by(Terms.FloorDivide, localTime(expression), seconds * 1000000L), count)
}
