package dev.firesteel.sql.program

/** A value that the scan can compute for each row. Nodes are immutable, and one that is shared is computed once.
  *
  * @param kind its name in `layout.rs`
  * @param bound of a whole number, the greatest magnitude that it can have
  */
private[program] final class Node(val operation: Operation, val kind: String, val bound: BigInt, val risks: Risks) {
  val depth: Int = operation.operands.foldLeft(0)(_ max _.depth) + 1

  /** What testing it costs beside others: 0 for numbers alone, 1 with text, and 2 if Spark must be asked. */
  val cost: Int = operation match {
    case Operation.Ask(_, _, Asked.UnusualIn(value)) => value.cost
    case _: Operation.Ask => 2
    case _ => operation.operands.foldLeft(if (kind == "Text") 1 else 0)(_ max _.cost)
  }
}

/** What a value, or anything that it is made from, may do.
  *
  * @param mayBeUnusual a row may be left for Spark to compute
  * @param mayFail Spark may then raise an error
  * @param asks a part has no kernel
  */
private[program] final case class Risks(mayBeUnusual: Boolean, mayFail: Boolean, asks: Boolean) {
  def |(other: Risks): Risks = Risks(mayBeUnusual || other.mayBeUnusual, mayFail || other.mayFail, asks || other.asks)
}

private[program] object Risks {
  val None: Risks = Risks(mayBeUnusual = false, mayFail = false, asks = false)
  val Unusual: Risks = None.copy(mayBeUnusual = true)
  val Failure: Risks = Unusual.copy(mayFail = true)
}

/** How a node is made. `program.rs` describes each. */
private[program] sealed abstract class Operation(val operands: Seq[Node])

private[program] object Operation {

  /** @param path the column's ordinal in the table, and then a child at each level
    * @param item the place of each row's item, if the path leads through an array or a map
    */
  final case class Column(path: Vector[Int], part: String, item: Option[Node]) extends Operation(item.toList)
  final case class Find(path: Vector[Int], item: Option[Node], wanted: Node) extends Operation(wanted +: item.toList)
  final case class Literal(value: Constant) extends Operation(Nil)
  final case class Call(name: String, args: Seq[Node], options: Map[String, Any]) extends Operation(args)
  final case class Ask(question: Question, args: Seq[Node], rows: Asked) extends Operation(rows.operands ++ args)

  /** One of the results of a step that has several. */
  final case class Answer(to: Node, index: Int) extends Operation(Seq(to))
  final case class Repeat(count: Node, isOuter: Boolean) extends Operation(Seq(count))
  final case class Replay(count: Int) extends Operation(Nil)
  final case class MetBefore(number: Node, condition: Node) extends Operation(Seq(number, condition))
  final case class Probe(table: Int, keys: Seq[Node]) extends Operation(keys)

  /** @param column its ordinal among the columns of the join's small side */
  final case class Fetch(table: Int, column: Int, row: Node) extends Operation(Seq(row))
}

/** The rows that Spark is asked about. */
private[program] sealed abstract class Asked(val operands: Seq[Node])

private[program] object Asked {
  case object Every extends Asked(Nil)
  final case class UnusualIn(value: Node) extends Asked(Seq(value))
  final case class Where(guard: Node) extends Asked(Seq(guard))
}
