package dev.firesteel.sql.program

import java.time.{Instant, ZoneId}
import java.util.concurrent.TimeUnit.SECONDS

/** A node of a program.
  *
  * @param reach of a whole number, a bound on its magnitude
  * @param isFallible whether the scan may call some row unusual
  */
private[firesteel] final case class Term(id: Int, reach: BigInt, isFallible: Boolean, depth: Int)

/** The scan cannot be sure of giving what Spark gives. */
private[firesteel] final class Unsupported(val what: String) extends Exception(what, null, false, false)

/** The native scan's operations, by the codes of `program.rs` and `node.rs`. They know nothing of SQL's types. */
private[program] final class Terms(program: ProgramBuilder) {
  import Terms._

  def column(path: Seq[Int], reach: BigInt): Term = term((0, path), reach)()
  def presence(path: Seq[Int]): Term = term((1, path), 0)()
  def exact(value: BigInt): Term = term((2, value), value.abs)()
  def float(value: Double): Term = term((3, java.lang.Double.doubleToRawLongBits(value)), 0)()
  def text(value: Array[Byte]): Term = term((4, Bytes.of(value)), 0)()
  def nullLike(literal: Term): Term = term((5, literal.id), 0)()

  def arithmetic(operation: Operation, left: Term, right: Term, zeroGivesNull: Boolean = true): Term = {
    val reach = operation match {
      case Add | Subtract => left.reach + right.reach
      case Multiply => left.reach * right.reach
      case Divide => left.reach
      case Remainder | FloorRemainder => right.reach
      case FloorDivide | RoundDivide => left.reach / right.reach + 1
    }
    val mayFail = !zeroGivesNull || reach.max(left.reach).bitLength > 126
    term((6, operation.code, left.id, right.id, zeroGivesNull), reach.min(BigInt(1) << 127), mayFail)(left, right)
  }

  def by(operation: Operation, left: Term, right: BigInt): Term = arithmetic(operation, left, exact(right))

  def within(value: Term, least: BigInt, most: BigInt): Term =
    if (value.reach <= most) value else term((7, value.id, least, most), -least, mayFail = true)(value)

  def toFloat(value: Term, scale: Int, single: Boolean): Term = term((8, value.id, scale, single), 0)(value)
  def truncate(value: Term): Term = term((9, value.id), BigInt(1) << 62, mayFail = true)(value)

  def equal(left: Term, right: Term): Term = term((10, 0, left.id, right.id), 1)(left, right)
  def less(left: Term, right: Term): Term = term((10, 1, left.id, right.id), 1)(left, right)
  def lessOrEqual(left: Term, right: Term): Term = term((10, 2, left.id, right.id), 1)(left, right)

  def inNumbers(value: Term, set: Seq[Long]): Term = term((11, value.id, set), 1)(value)
  def inText(value: Term, set: Seq[Array[Byte]]): Term = term((12, value.id, set.map(Bytes.of)), 1)(value)

  /** @param pieces what stands between each two `%`, split at each `_` */
  def like(value: Term, pieces: Seq[Seq[Array[Byte]]]): Term =
    term((13, value.id, pieces.map(_.map(Bytes.of))), 1, pieces.exists(_.size > 1))(value)

  def and(left: Term, right: Term): Term = term((14, left.id, right.id, false), 1)(left, right)
  def or(left: Term, right: Term): Term = term((14, left.id, right.id, true), 1)(left, right)
  def not(value: Term): Term = term((15, value.id), 1)(value)
  def isNull(value: Term): Term = term((16, value.id), 1)(value)

  def choose(condition: Term, yes: Term, no: Term): Term =
    term((17, condition.id, yes.id, no.id), yes.reach.max(no.reach))(condition, yes, no)

  def datePart(days: Term, part: DatePart): Term = term((18, days.id, part.code), part.reach)(days)

  def localTime(micros: Term, zone: ZoneId): Term = {
    val rules = zone.getRules
    val changes = Iterator
      .iterate(Option(rules.nextTransition(FirstInstant)))(
        _.flatMap(last => Option(rules.nextTransition(last.getInstant)))
      )
      .takeWhile(_.exists(_.getInstant.isBefore(LastInstant)))
      .map(_.get.getInstant)
    val offsets = (FirstInstant +: changes.toVector :+ LastInstant).map { from =>
      (SECONDS.toMicros(from.getEpochSecond), SECONDS.toMicros(rules.getOffset(from).getTotalSeconds.toLong))
    }
    term((19, micros.id, offsets), BigInt(1) << 60, mayFail = true)(micros)
  }

  def upper(value: Term): Term = term((20, value.id), 0, mayFail = true)(value)
  def lower(value: Term): Term = term((21, value.id), 0, mayFail = true)(value)
  def substring(value: Term, skip: Int, take: Int): Term = term((22, value.id, skip, take), 0, mayFail = true)(value)
  def length(value: Term): Term = term((23, value.id), Int.MaxValue, mayFail = true)(value)
  def parse(value: Term, badGivesNull: Boolean): Term = term((24, value.id, badGivesNull), 0, mayFail = true)(value)

  private def term(step: Product, reach: BigInt, mayFail: Boolean = false)(operands: Term*): Term = {
    val depth = operands.foldLeft(0)(_ max _.depth) + 1
    if (depth > MaxDepth) throw new Unsupported(s"an expression that nests over $MaxDepth deep")
    Term(program.node(step), reach, mayFail || operands.exists(_.isFallible), depth)
  }
}

private[program] object Terms {

  /** The scan recurses on a task's stack. */
  private final val MaxDepth = 128

  // Times outside these are left to Spark.
  private val FirstInstant = Instant.parse("0001-01-01T00:00:00Z")
  private val LastInstant = Instant.parse("2200-01-01T00:00:00Z")

  sealed abstract class Operation(val code: Int)
  case object Add extends Operation(0)
  case object Subtract extends Operation(1)
  case object Multiply extends Operation(2)
  case object Divide extends Operation(3)
  case object Remainder extends Operation(4)
  case object FloorDivide extends Operation(5)
  case object FloorRemainder extends Operation(6)
  case object RoundDivide extends Operation(7)

  sealed abstract class DatePart(val code: Int, val reach: Int)
  case object Year extends DatePart(0, 6000000)
  case object Month extends DatePart(1, 12)
  case object Day extends DatePart(2, 31)
  case object DayOfYear extends DatePart(3, 366)
}
