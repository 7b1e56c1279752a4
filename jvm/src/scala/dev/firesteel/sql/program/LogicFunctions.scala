package dev.firesteel.sql.program

import dev.firesteel.sql.program.Kernels._
import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.execution
import org.apache.spark.sql.types.DataType

private[program] object LogicFunctions extends FunctionGroup("Tests and choices") {
  row[Literal]()(f => constant(Constant.of(f.expression.value, f.dataType), kindOf(f.dataType)))
  row[execution.ScalarSubquery]() { f =>
    constant(Constant.Parameter(f.expression.exprId, f.dataType), kindOf(f.dataType))
  }

  // These only label their child. If that has no kernel, Spark may as well be asked for both.
  row[Alias]()(_(0))
  row[KnownNotNull]()(_(0))
  row[KnownNullable]()(_(0))
  row[KnownFloatingPointNormalized]()(_(0))
  row[TryEval]() { f =>
    f.require(!f(0).risks.asks)
    new Node(f(0).operation, f(0).kind, f(0).bound, f(0).risks.copy(mayFail = false))
  }
  row[NormalizeNaNAndZero]()(f => call("normalize", kindOf(f.dataType), f(0)))

  row[EqualTo]("`=`, `<=>`, `<`, `<=`, `>`, `>=`")(compare(equal))
  row[LessThan]()(compare(less))
  row[LessThanOrEqual]()(compare(lessOrEqual))
  row[GreaterThan]()(compare((left, right) => less(right, left)))
  row[GreaterThanOrEqual]()(compare((left, right) => lessOrEqual(right, left)))
  row[EqualNullSafe]() {
    compare { (left, right) =>
      val same = and(not(isNull(left)), and(not(isNull(right)), equal(left, right)))
      or(and(isNull(left), isNull(right)), same)
    }
  }

  row[In]("`IN`") { f =>
    val values = f.expression.list.collect { case Literal(value, _) => value }
    f.require(values.size == f.expression.list.size && areAlike(f))
    among(f, values)
  }
  row[In]() { f =>
    f.require(areAlike(f) && f.all.forall(!_.risks.asks))
    f.all.tail.map(equal(f(0), _)).reduceOption(or).getOrElse(f.decline)
  }
  row[InSet]()(f => among(f, f.expression.hset.toVector))

  row[IsNull]("`IS NULL`")(f => isNull(shapeOf(f)))
  row[IsNotNull]()(f => not(isNull(shapeOf(f))))
  row[IsNaN]("`isnan`")(f => isTrue(equal(f(0), float(Double.NaN))))

  // Spark computes the right side only if the left has not decided.
  row[And]("`AND`, `OR`, `NOT`")(f => and(f(0), f.translator.where(not(isTrue(not(f(0)))))(f.expression.right)))
  row[Or]()(f => or(f(0), f.translator.where(not(isTrue(f(0))))(f.expression.right)))
  row[Not]()(f => not(f(0)))

  row[If]("`CASE`, `if`, `coalesce`") { f =>
    branches(f, Seq(f.expression.predicate -> f.expression.trueValue), Some(f.expression.falseValue))
  }
  row[CaseWhen]()(f => branches(f, f.expression.branches, f.expression.elseValue))
  row[Coalesce]() { f =>
    val values = f.expression.children
    branches(f, values.init.map(value => IsNotNull(value) -> value), Some(values.last), testsValue = true)
  }

  row[Greatest]("`greatest`, `least`")(extreme((best, next) => less(best, next)))
  row[Least]()(extreme((best, next) => less(next, best)))

  private def compare(test: (Node, Node) => Node)(f: Site[Expression]): Node = {
    f.require(areAlike(f))
    test(f(0), f(1))
  }

  private def areAlike(f: Site[Expression]) = {
    val types = f.expression.children.map(_.dataType)
    types.forall(isComparable) && scalesAgree(types)
  }

  /** Before 4.1, Spark works out the type of decimal arithmetic anew for each copy, from the settings of the moment. */
  private def scalesAgree(types: Seq[DataType]) = types.map(scaleOf).distinct.size <= 1

  private def among(f: Site[Expression], values: Seq[Any]): Node = {
    f.require(values.nonEmpty && isComparable(f.typeOf(0)))
    val present = values.filter(_ != null).map(Constant.of(_, f.typeOf(0)))
    val numbers = present.collect { case Constant.Exact(number) if number.isValidLong => number.toLong }
    val texts = present.collect { case Constant.Text(bytes) => bytes }
    val found =
      if (isText(f.typeOf(0))) callWith("in_texts", "Booleans", Seq(f(0)), Map("values" -> texts.toVector.sorted))
      else if (rangeOf(f.typeOf(0)).nonEmpty && numbers.size == present.size) inNumbers(f(0), numbers)
      else f.decline
    if (present.size < values.size) or(found, constant(Constant.Null, "Booleans")) else found
  }

  /** One field of each item makes an array that is null where theirs is. */
  private def shapeOf(f: Site[UnaryExpression]): Node = Stored.of(f.expression.child) match {
    case Some(stored) => stored.value(f.typeOf(0))
    case None => f(0)
  }

  /** @param testsValue whether each condition has already computed its value */
  private def branches(
      f: Site[Expression],
      cases: Seq[(Expression, Expression)],
      otherwise: Option[Expression],
      testsValue: Boolean = false
  ): Node = {
    f.require(scalesAgree((cases.map(_._2) ++ otherwise).map(_.dataType)))
    var undecided = f.translator
    val translated = cases.toVector.map { case (condition, value) =>
      val holds = undecided(condition)
      val result = (if (testsValue) undecided else undecided.where(holds)) (value)
      undecided = undecided.where(not(isTrue(holds)))
      holds -> result
    }
    val last = otherwise.fold(constant(Constant.Null, kindOf(f.dataType)))(undecided(_))
    translated.foldRight(last) { case ((holds, result), rest) => choose(holds, result, rest) }
  }

  /** It passes over nulls, and keeps the first of equal values. */
  private def extreme(isBeaten: (Node, Node) => Node)(f: Site[Expression]): Node = {
    f.require(areAlike(f))
    f.all.reduceLeft((best, next) => choose(or(isBeaten(best, next), isNull(best)), next, best))
  }
}
