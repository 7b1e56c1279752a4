package dev.firesteel.sql.program

import dev.firesteel.sql.program.Operation.{Call, Column, Literal}

/** Turns conditions into tests of a batch's statistics, in the terms of `skipping.rs`. */
private[program] object Skipping {

  /** A deeper test costs more than it is likely to save. */
  private final val MostDepth = 12

  def of(conditions: Seq[Node]): Option[Any] = all(conditions.map(test(_, outcome = true, depth = 0)))

  /** What must hold for the condition to be `outcome` in some row. None if nothing is known. */
  private def test(condition: Node, outcome: Boolean, depth: Int): Option[Any] = condition.operation match {
    case _ if depth > MostDepth => None
    case Call("not", Seq(inner), _) => test(inner, !outcome, depth + 1)
    case Call(name @ ("and" | "or"), sides, _) =>
      val tests = sides.map(test(_, outcome, depth + 1))
      if ((name == "and") == outcome) all(tests) else any(tests)
    case Column(Seq(column), "IsNull", _) => Some(Map((if (outcome) "IsNull" else "IsNotNull") -> column))
    case Call("is_null", Seq(Fixed(Constant.Null)), _) => if (outcome) None else any(Nil)
    case Call("is_null", Seq(Fixed(value)), _) if outcome && !value.isInstanceOf[Constant.Parameter] => any(Nil)
    case Column(Seq(column), "Value", _) => among(column, Seq(Constant.Truth(outcome)))
    case Literal(value) if value == Constant.Null || value == Constant.Truth(!outcome) => any(Nil)
    case Call(name, Seq(Whole(column), Fixed(bound)), _) => compare(name, column, bound, isLeft = true, outcome)
    case Call(name, Seq(Fixed(bound), Whole(column)), _) => compare(name, column, bound, isLeft = false, outcome)
    case Call("in_numbers" | "in_texts", Seq(Whole(column)), options) if outcome =>
      val values = options("values").asInstanceOf[Seq[Any]]
      among(column, values.map { case text: Bytes => Constant.Text(text); case number => Constant.of(number, null) })
    case Call("like", Seq(Whole(column)), options) if outcome =>
      val prefix = options("pieces").asInstanceOf[Seq[Seq[Bytes]]].head.head
      Some(Map("StartsWith" -> Map[String, Any]("column" -> column, "prefix" -> prefix)))
    case _ => None
  }

  private def compare(name: String, column: Int, bound: Constant, isLeft: Boolean, outcome: Boolean): Option[Any] = {
    def beyond(side: String, orEqual: Boolean) =
      Some(Map(side -> Map[String, Any]("column" -> column, "bound" -> bound, "or_equal" -> orEqual)))
    name match {
      case "equal" if outcome => among(column, Seq(bound))
      case "equal" => any(Seq(beyond("Below", orEqual = false), beyond("Above", orEqual = false)))
      case "less" | "less_or_equal" =>
        beyond(if (isLeft == outcome) "Below" else "Above", orEqual = (name == "less_or_equal") == outcome)
      case _ => None
    }
  }

  private def among(column: Int, values: Seq[Constant]) =
    Some(Map("Among" -> Map[String, Any]("column" -> column, "values" -> values)))

  private def all(tests: Seq[Option[Any]]): Option[Any] =
    if (tests.forall(_.isEmpty)) None else Some(Map("All" -> tests.flatten))
  private def any(tests: Seq[Option[Any]]): Option[Any] =
    if (tests.contains(None)) None else Some(Map("Any" -> tests.flatten))

  /** A top-level column as it is stored. */
  private object Whole {
    def unapply(node: Node): Option[Int] = node.operation match {
      case Column(Seq(column), "Value", _) => Some(column)
      case _ => None
    }
  }

  private object Fixed {
    def unapply(node: Node): Option[Constant] = node.operation match {
      case Literal(value) => Some(value)
      case _ => None
    }
  }
}
