package dev.firesteel.sql.program

import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.types.{DataType, FloatType}

/** Makes the nodes that many functions share. The kernels' names are those of the table in `functions/mod.rs`. */
private[program] object Kernels {
  val True: Node = constant(Constant.Truth(true), "Booleans")

  def call(name: String, kind: String, args: Node*): Node = callWith(name, kind, args)

  def callWith(
      name: String,
      kind: String,
      args: Seq[Node],
      options: Map[String, Any] = Map.empty,
      bound: BigInt = 0,
      risks: Risks = Risks.None
  ): Node = new Node(Operation.Call(name, args.toVector, options), kind, bound, args.foldLeft(risks)(_ | _.risks))

  def column(path: Vector[Int], item: Option[Node], part: String, kind: String, bound: BigInt = 0): Node =
    new Node(Operation.Column(path, part, item), kind, bound, item.fold(Risks.None)(_.risks))

  def constant(value: Constant, kind: String): Node = {
    val bound = value match {
      case Constant.Exact(number) => number.abs
      case Constant.Parameter(_, dataType) => boundOf(dataType)
      case _ => BigInt(0)
    }
    new Node(Operation.Literal(value), kind, bound, Risks.None)
  }

  def exact(number: BigInt): Node = constant(Constant.Exact(number), kindFor(number.abs))
  def float(number: Double): Node = constant(Constant.Float(number.toString), "Doubles")

  // Logic.

  def equal(left: Node, right: Node): Node = call("equal", "Booleans", left, right)
  def less(left: Node, right: Node): Node = call("less", "Booleans", left, right)
  def lessOrEqual(left: Node, right: Node): Node = call("less_or_equal", "Booleans", left, right)
  def or(left: Node, right: Node): Node = call("or", "Booleans", left, right)
  def and(left: Node, right: Node): Node = if (left eq True) right else call("and", "Booleans", left, right)
  def not(value: Node): Node = call("not", "Booleans", value)

  /** False for a null. */
  def isTrue(value: Node): Node = call("is_true", "Booleans", value)

  /** Of a column, only the nulls are read. */
  def isNull(value: Node): Node = value.operation match {
    case Operation.Column(path, part, item) if part != "IsNull" => column(path, item, "IsNull", "Booleans")
    case _ => call("is_null", "Booleans", value)
  }

  def choose(condition: Node, yes: Node, no: Node): Node = (yes.operation, no.operation) match {
    case (_, Operation.Literal(Constant.Null)) => nullUnless(condition, yes)
    case (Operation.Literal(Constant.Null), _) => nullUnless(not(isTrue(condition)), no)
    case _ => callWith("if", yes.kind, Seq(condition, yes, no), bound = yes.bound.max(no.bound))
  }

  def nullUnless(condition: Node, value: Node): Node =
    callWith("null_unless", value.kind, Seq(condition, value), bound = value.bound)

  /** Leaves the other rows to Spark, which may fail on them. */
  def failsUnless(condition: Node, value: Node): Node =
    callWith("unusual_unless", value.kind, Seq(condition, value), bound = value.bound, risks = Risks.Failure)

  def inNumbers(value: Node, numbers: Seq[Long]): Node =
    callWith("in_numbers", "Booleans", Seq(value), Map("values" -> numbers.toVector.sorted))

  // Numbers.

  def add(left: Node, right: Node): Node = arithmetic("add", left, right, left.bound + right.bound)
  def subtract(left: Node, right: Node): Node = arithmetic("subtract", left, right, left.bound + right.bound)
  def multiply(left: Node, right: Node): Node = arithmetic("multiply", left, right, left.bound * right.bound)

  /** `rounding` is one of those in `numbers.rs`. */
  def divide(left: Node, right: Node, rounding: String, zeroGivesNull: Boolean): Node = {
    val options = Map[String, Any]("rounding" -> rounding, "zero_gives_null" -> zeroGivesNull)
    val bound = right.operation match {
      case Operation.Literal(Constant.Exact(divisor)) if divisor > 1 => left.bound / divisor + 1
      case _ => left.bound
    }
    arithmetic("divide", left, right, bound, options, mayFail = !zeroGivesNull)
  }

  def remainder(left: Node, right: Node, isFloored: Boolean, zeroGivesNull: Boolean): Node = {
    val options = Map[String, Any]("is_floored" -> isFloored, "zero_gives_null" -> zeroGivesNull)
    arithmetic("remainder", left, right, (right.bound - 1).max(0), options, mayFail = !zeroGivesNull)
  }

  // These take a positive number.
  def divideBy(value: Node, divisor: BigInt, rounding: String = "Floor"): Node =
    if (divisor == 1) value else divide(value, exact(divisor), rounding, zeroGivesNull = true)
  def multiplyBy(value: Node, factor: BigInt): Node = if (factor == 1) value else multiply(value, exact(factor))
  def modulo(value: Node, divisor: BigInt): Node =
    remainder(value, exact(divisor), isFloored = true, zeroGivesNull = true)
  def floorTo(value: Node, unit: BigInt): Node = multiplyBy(divideBy(value, unit), unit)

  def within(value: Node, least: BigInt, most: BigInt): Node =
    if (value.bound <= most.min(-least)) value
    else {
      val (bound, options) = (most.max(-least), Map[String, Any]("least" -> least, "most" -> most))
      callWith("within", kindFor(bound), Seq(value), options, bound, Risks.Failure)
    }

  /** What leaves the type's range goes to Spark, which wraps, fails or gives null as its mode says. */
  def fit(value: Node, dataType: DataType): Node = rangeOf(dataType) match {
    case Some((least, most)) => within(value, least, most)
    // A double has over twice a float's digits, so rounding twice gives what the float's own operation would.
    case None => if (dataType == FloatType) call("to_single", "Floats", value) else value
  }

  /** Digits with one scale, as digits with another. */
  def rescale(value: Node, from: Int, to: Int, rounding: String = "HalfUp"): Node =
    if (math.abs(from - to) > 38) throw new Unsupported("a decimal with so many digits")
    else if (to >= from) multiplyBy(value, tenTo(to - from))
    else divideBy(value, tenTo(from - to), rounding)

  private def arithmetic(
      name: String,
      left: Node,
      right: Node,
      bound: BigInt,
      options: Map[String, Any] = Map.empty,
      mayFail: Boolean = false
  ): Node = {
    val mayOverflow = bound.max(left.bound).max(right.bound).bitLength > 126
    val kind = if (left.kind == "Floats" || left.kind == "Doubles") "Doubles" else kindFor(bound)
    val risks = if (mayFail || mayOverflow) Risks.Failure else Risks.None
    callWith(name, kind, Seq(left, right), options, bound.min(BigInt(1) << 127), risks)
  }

  private def kindFor(bound: BigInt) = if (bound > (BigInt(1) << 63)) "Wide" else "Longs"
}
