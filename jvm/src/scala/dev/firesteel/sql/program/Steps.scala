package dev.firesteel.sql.program

import java.util.IdentityHashMap

import scala.collection.mutable

/** One step of a program, as `program.rs` names it. Values are known by their numbers.
  *
  * @param results none for a filter
  */
private[program] final case class Step(name: String, results: Seq[Int], fields: Map[String, Any])

/** Puts nodes in the order in which the scan computes them, each just before it is first needed. */
private[program] final class Steps {
  val steps: mutable.Buffer[Step] = mutable.ArrayBuffer.empty

  /** Of each value. */
  val kinds: mutable.Buffer[String] = mutable.ArrayBuffer.empty

  /** The ordinals in the table of the columns that it reads, each with its place among those. */
  val fields: mutable.Map[Int, Int] = mutable.LinkedHashMap.empty

  /** The same for each lookup table. */
  val fetched: mutable.Map[Int, mutable.Map[Int, Int]] = mutable.Map.empty

  private val numbers = new IdentityHashMap[Node, Int]
  private val known = mutable.Map.empty[(String, Seq[String], Map[String, Any]), Int]
  private var postponed = Vector.empty[Node]

  /** Computes a node for the rows that have passed every filter so far, and returns its number. */
  def add(node: Node): Int = {
    // Numbers come first, so that text is often not decoded at all.
    for (condition <- postponed.sortBy(_.cost)) steps += Step("Filter", Nil, Map("condition" -> compute(condition)))
    postponed = Vector.empty
    compute(node)
  }

  /** What may fail has been added already, so filters that come in a row can change places. */
  def filter(condition: Node): Unit = postponed :+= condition

  def finish(): Unit = if (postponed.nonEmpty) add(postponed.head)

  /** It keeps its own stack, since a long `CASE` or chain of projections nests deeply. */
  private def compute(root: Node): Int = {
    var waiting = List(root)
    while (waiting.nonEmpty) {
      val node = waiting.head
      val missing = node.operation.operands.filterNot(numbers.containsKey)
      // The deepest goes first, so that few values are alive at once.
      if (missing.nonEmpty) waiting = missing.sortBy(-_.depth).toList ::: waiting
      else {
        if (!numbers.containsKey(node)) numbers.put(node, append(node))
        waiting = waiting.tail
      }
    }
    numbers.get(root)
  }

  private def append(node: Node): Int = {
    def number(operand: Node) = numbers.get(operand)
    def inFields(path: Vector[Int]) = fields.getOrElseUpdate(path.head, fields.size) +: path.tail
    def shared(name: String, resultKinds: Seq[String], fields: (String, Any)*) =
      known.getOrElseUpdate((name, resultKinds, fields.toMap), fresh(name, resultKinds, fields.toMap))
    node.operation match {
      case Operation.Find(path, item, wanted) =>
        shared("Find", Seq(node.kind), "path" -> inFields(path), "item" -> item.map(number), "wanted" -> number(wanted))
      case Operation.Column(path, part, item) =>
        shared("Column", Seq(node.kind), "path" -> inFields(path), "part" -> part, "item" -> item.map(number))
      case Operation.Literal(value) => shared("Constant", Seq(node.kind), "literal" -> value)
      case Operation.Call(name, args, options) =>
        shared(
          "Call",
          Seq(node.kind),
          "function" -> Map[String, Any]("name" -> name, "options" -> options),
          "args" -> args.map(number)
        )
      case Operation.Ask(question, args, rows) =>
        val wanted = rows match {
          case Asked.Every => "Every"
          case Asked.UnusualIn(value) => Map("UnusualIn" -> number(value))
          case Asked.Where(guard) => Map("Where" -> number(guard))
        }
        val resultKinds = question.results.map(result => NativeTypes.kindOf(result.dataType))
        val parts = Seq[(String, Any)](
          "question" -> question,
          "args" -> args.map(number),
          "rows" -> wanted,
          "is_pure" -> question.isPure
        )
        if (question.isPure) shared("Ask", resultKinds, parts: _*) else fresh("Ask", resultKinds, parts.toMap)
      case Operation.Answer(first, index) => number(first) + index
      case Operation.MetBefore(copy, condition) =>
        fresh("MetBefore", Seq(node.kind), Map("number" -> number(copy), "condition" -> number(condition)))
      case Operation.Probe(table, keys) =>
        fresh("Probe", Seq(node.kind, node.kind), Map("table" -> table, "keys" -> keys.map(number)))
      case Operation.Fetch(table, column, row) =>
        val columns = fetched.getOrElseUpdate(table, mutable.LinkedHashMap.empty)
        shared(
          "Fetch",
          Seq(node.kind),
          "table" -> table,
          "column" -> columns.getOrElseUpdate(column, columns.size),
          "row" -> number(row)
        )
      case Operation.Replay(count) => fresh("Replay", Seq(node.kind), Map("count" -> count))
      case Operation.Repeat(count, isOuter) =>
        fresh("Repeat", Seq(node.kind), Map("count" -> number(count), "outer" -> isOuter))
    }
  }

  private def fresh(name: String, resultKinds: Seq[String], fields: Map[String, Any]): Int = {
    val first = kinds.size
    kinds ++= resultKinds
    steps += Step(name, first until kinds.size, fields)
    first
  }
}
