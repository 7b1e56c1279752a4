package dev.firesteel.sql.program

import scala.collection.mutable

import dev.firesteel.sql.PackedValue
import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions._

/** The columns that an operator can refer to, and when each is computed.
  *
  * Spark's generated code computes a projected column only once an operator needs it, so a row that is dropped before
  * then raises no error. The same is done here: a column stays an expression until it is forced. One that is used twice
  * is always forced, so no expression grows beyond the plan's own.
  */
private[program] final class Scope(table: Seq[Attribute], steps: Steps) {
  private val ordinals = table.map(_.exprId).zipWithIndex.toMap
  private val columns = mutable.Map.empty[ExprId, Expression]
  private val translator = new Translator

  def define(column: Attribute, value: Expression): Unit = columns(column.exprId) = value

  /** With what each column stands for in its place. */
  def resolve(expression: Expression): Expression = expression.transformUp {
    case alias: Alias => alias.child
    case column: AttributeReference =>
      val value = columns.getOrElseUpdate(column.exprId, stored(column))
      // Before 4.1, Spark works out the type of decimal arithmetic anew for each copy, from the settings of the moment.
      if (scaleOf(value.dataType) != scaleOf(column.dataType))
        throw new Unsupported("decimals whose scale has changed since the query was analysed")
      value
  }

  def force(needed: Seq[Attribute]): Unit = {
    val forced = forceAll(needed.map(resolve), needed.map(column => () => column.toString))
    needed.zip(forced).foreach { case (column, value) => define(column, value) }
  }

  /** Computes resolved expressions as one operator of Spark's would. What is left of each can neither fail nor grow. */
  def forceAll(values: Seq[Expression], names: Seq[() => String], sharesWork: Boolean = true): Seq[Expression] = {
    val impure = values.filterNot(Effects.isPure).distinct
    lazy val answers = impure.zip(askEvery(impure, sharesWork)).toMap
    def computed(value: Expression, name: () => String) =
      Computed(if (Effects.isPure(value)) settle(value) else answers(value), value.dataType)(name())
    values.toVector.zip(names).map {
      case (value, _) if value.isInstanceOf[Computed] || value.isInstanceOf[Literal] || Stored.of(value).nonEmpty =>
        value
      // Its fields stay apart, so that grouping by a `window` hashes two numbers.
      case (struct: CreateNamedStruct, _) if Effects.isPure(struct) =>
        struct.withNewChildren(
          struct.children.map(part => if (part.isInstanceOf[Literal]) part else computed(part, () => part.toString))
        )
      case (value, name) => computed(value, name)
    }
  }

  /** The nodes of resolved expressions, each of the kind of its type. */
  def nodesOf(values: Seq[Expression], sharesWork: Boolean = true): Seq[Node] =
    forceAll(values, values.map(value => () => value.toString), sharesWork).map { value =>
      if (PackedValue.isKnown(value.dataType)) Arguments.as(settle(value), kindOf(value.dataType)) else settle(value)
    }

  /** Without computing it. */
  def wouldFail(value: Expression): Boolean = !Effects.isPure(value) || translator(value).risks.mayFail

  /** As kernels alone compute it, which may leave rows unusual. */
  def speculate(value: Expression): Node = translator(value)

  private def stored(column: Attribute): Expression = {
    val ordinal = ordinals(column.exprId)
    val dataType = table(ordinal).dataType
    val kind = if (PackedValue.isKnown(dataType)) kindOf(dataType) else "Text"
    Computed(Kernels.column(Vector(ordinal), None, "Value", kind, boundOf(dataType)), dataType)(column.toString)
  }

  /** Has Spark compute the whole expression for each row that kernels leave unusual. */
  private def settle(value: Expression): Node = {
    val node = translator(value)
    if (!node.risks.mayBeUnusual) node
    else {
      val arguments = new Arguments
      val bound = Seq(arguments.bindLeaves(value))
      val question = Question(bound, arguments.size, isPure = true, isSpeculative = false, sharesWork = false)(() =>
        Seq(value.toString)
      )
      val operation = Operation.Ask(question, arguments.nodes, Asked.UnusualIn(node))
      val settled = new Node(operation, kindOf(value.dataType), boundOf(value.dataType), Risks.None)
      if (node.risks.mayFail) now(settled) else settled
    }
  }

  /** Spark's own code then calls a user's function for exactly the rows that it would have. */
  private def askEvery(values: Seq[Expression], sharesWork: Boolean): Seq[Node] = {
    val arguments = new Arguments
    val bound = values.map(arguments.bindLeaves).toVector
    val question =
      Question(bound, arguments.size, isPure = false, isSpeculative = false, sharesWork)(() => values.map(_.toString))
    val ask = now(new Node(Operation.Ask(question, arguments.nodes, Asked.Every), "Text", 0, Risks.None))
    values.zipWithIndex.map { case (value, index) =>
      new Node(Operation.Answer(ask, index), kindOf(value.dataType), boundOf(value.dataType), Risks.None)
    }
  }

  private def now(node: Node): Node = {
    steps.add(node)
    node
  }
}
