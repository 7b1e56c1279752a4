package dev.firesteel.sql.scan

import org.apache.spark.sql.catalyst.expressions._

/** Which side of a value a column must be on. */
private[sql] final case class Bound(isUpper: Boolean, orEqual: Boolean)

/** Patterns for the predicates that hold a column against literals of its own type. */
private[sql] object Conditions {

  /** The values are never null, and neither is a column that passes. */
  object Among {
    def unapply(predicate: Expression): Option[(Attribute, Seq[Any])] = predicate match {
      case In(column: Attribute, list) if list.forall(isLiteralFor(column)) => among(column, list.map(_.eval(null)))
      case InSet(column: Attribute, set) => among(column, set.toVector)
      case (_: EqualTo | _: EqualNullSafe) =>
        operands(predicate).orElse(operands(predicate, flipped = true)).map(pair => (pair._1, Seq(pair._2)))
      case column: Attribute => among(column, Seq(true))
      case Not(column: Attribute) => among(column, Seq(false))
      case _ => None
    }

    private def among(column: Attribute, values: Seq[Any]) = Some((column, values.filter(_ != null)))
  }

  object Bounded {
    def unapply(predicate: Expression): Option[(Attribute, Any, Bound)] = {
      def bounded(less: Boolean, orEqual: Boolean) = Seq(false, true).flatMap { flipped =>
        operands(predicate, flipped).map { case (column, value) => (column, value, Bound(less != flipped, orEqual)) }
      }.headOption
      predicate match {
        case _: LessThan => bounded(less = true, orEqual = false)
        case _: LessThanOrEqual => bounded(less = true, orEqual = true)
        case _: GreaterThan => bounded(less = false, orEqual = false)
        case _: GreaterThanOrEqual => bounded(less = false, orEqual = true)
        case _ => None
      }
    }
  }

  /** Any binary predicate with a column on the left, and on the right a literal that is not null. */
  object Against {
    def unapply(predicate: Expression): Option[(Attribute, Any)] = operands(predicate)
  }

  private def operands(predicate: Expression, flipped: Boolean = false): Option[(Attribute, Any)] =
    (if (flipped) predicate.children.reverse else predicate.children) match {
      case Seq(column: Attribute, value) if isLiteralFor(column)(value) => Option(value.eval(null)).map((column, _))
      case _ => None
    }

  private def isLiteralFor(column: Attribute)(value: Expression) =
    value.isInstanceOf[Literal] && value.dataType == column.dataType
}
