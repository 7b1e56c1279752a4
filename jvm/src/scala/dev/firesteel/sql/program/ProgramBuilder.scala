package dev.firesteel.sql.program

import dev.firesteel.sql.program.Kernels._
import dev.firesteel.sql.program.NativeTypes._
import dev.firesteel.sql.{PackedValue, SqlColumnLayout}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.types._

/** Makes a program from Spark's operators, from the table upwards. Each method throws [[Unsupported]].
  *
  * @param table all the columns of the batches
  */
private[firesteel] final class ProgramBuilder(table: Seq[Attribute]) {
  private val steps = new Steps
  private val scope = new Scope(table, steps)
  private var skip: Option[Any] = None
  private var repeats = false
  private var joins = Vector.empty[BroadcastJoin]

  /** Whether Spark could raise an error or call a user's code for it, if it were computed now. */
  def mayFail(expression: Expression): Boolean =
    !Effects.mayMove(expression) || Unsupported.attempt(scope.wouldFail(scope.resolve(expression))).getOrElse(true)

  /** Skips a batch in which no row can meet all these conditions on the table. */
  def skipBy(conditions: Seq[Expression]): Unit =
    skip = Skipping.of(conditions.flatMap(part => Unsupported.attempt(scope.speculate(scope.resolve(part))).toOption))

  /** Computes these columns for every row that has come so far. */
  def force(columns: Seq[Attribute]): Unit = scope.force(columns)

  /** Each condition sees only the rows that met those before it. */
  def filter(conditions: Seq[Expression]): Unit = for (condition <- conditions) {
    force(condition.references.toSeq)
    steps.filter(scope.nodesOf(Seq(scope.resolve(condition)), sharesWork = false).head)
  }

  def project(columns: Seq[NamedExpression]): Unit = {
    val uses = columns.flatMap(_.collect { case column: AttributeReference => column })
    val counts = uses.groupBy(_.exprId)
    force(uses.filter(column => counts(column.exprId).size > 1).distinct)
    val aliases = columns.collect { case alias: Alias => alias }
    aliases.zip(aliases.map(scope.resolve).toVector).foreach { case (alias, value) =>
      scope.define(alias.toAttribute, value)
    }
    // Spark computes a call that two columns share ahead of both, and only once.
    val calling = aliases.map(_.toAttribute).filterNot(column => Effects.isPure(scope.resolve(column)))
    val calls = calling.flatMap(scope.resolve(_).collect { case call: ScalaUDF => call.canonicalized }.distinct)
    if (calls.distinct.size < calls.size) force(calling)
  }

  def explode(generator: ExplodeBase, isOuter: Boolean, output: Seq[Attribute]): Unit = {
    force(generator.references.toSeq)
    val (collection, items) = (scope.resolve(generator.child), output.drop(if (generator.position) 1 else 0))
    val (position, values) = (Stored.of(collection), collection.dataType) match {
      case (Some(stored), _) =>
        val position = repeat(stored.length, isOuter)
        (position, items.zipWithIndex.map { case (item, side) => stored.at(position, side).value(item.dataType) })
      case (None, MapType(key, value, _)) =>
        val (entries, entry) =
          (scope.nodesOf(Seq(MapEntries(collection))).head, new StructType().add("key", key).add("value", value))
        val position = repeat(NestedFunctions.length(entries), isOuter)
        (position, Seq(0, 1).map(NestedFunctions.field(NestedFunctions.item(entries, position, entry), entry, _)))
      case _ =>
        val array = scope.nodesOf(Seq(collection)).head
        val position = repeat(NestedFunctions.length(array), isOuter)
        (position, Seq(NestedFunctions.item(array, position, items.head.dataType)))
    }
    for ((column, node) <- output.zip(if (generator.position) position +: values else values))
      scope.define(column, Computed(node, column.dataType)(column.toString))
  }

  /** Gives each row once for each projection, as grouping sets and several distinct counts need.
    *
    * @param keepsOrder unless it does, only the rows of each projection stay in their order
    */
  def expand(projections: Seq[Seq[Expression]], output: Seq[Attribute], keepsOrder: Boolean): Unit = {
    force(AttributeSet(projections.flatten).toSeq)
    val rows =
      projections.map(row => scope.forceAll(row.map(scope.resolve), row.map(value => () => value.toString))).toVector
    // It is cheaper to compute a value before its row is repeated.
    rows.flatten.flatMap(_.collect { case Computed(node, _) => node }).foreach(steps.add)
    val copy = if (keepsOrder) repeat(exact(rows.size), isOuter = false) else copies(Operation.Replay(rows.size))
    val position = Computed(copy, IntegerType)("projection")
    val chosen = rows.transpose.map(Choices.among(_, position))
    output.zip(chosen).foreach { case (column, value) => scope.define(column, value) }
  }

  def join(join: BroadcastJoin): Unit = {
    force(AttributeSet(join.keys ++ join.condition).toSeq.filterNot(AttributeSet(join.columns).contains))
    new JoinSteps(join, joins.size, scope, steps, repeat).add()
    joins :+= join
  }

  def rows(output: Seq[Attribute]): Program = {
    val nodes = nodesOf(output)
    val isColumnar = nodes.zip(output).forall { case (node, column) =>
      val layout = SqlColumnLayout.stored(column.dataType)
      node.operation match {
        case Operation.Column(Seq(_), "Value", _) if !repeats || !layout.kind.isNested => layout.isPlain
        case _ => !layout.kind.isNested && layout.kind != SqlColumnLayout.Nulls
      }
    }
    givingRows(Map("Rows" -> nodes.map(steps.add)), output, isColumnar)
  }

  /** Passes on only the rows that can be among the first `limit` of their group, judged by the first sort key. */
  def top(
      keys: Seq[Expression],
      order: Seq[SortOrder],
      limit: Int,
      isDense: Boolean,
      output: Seq[Attribute]
  ): Program = {
    val columns = nodesOf(output)
    // Spark computes a sort key only when it compares two rows.
    if ((keys ++ order.map(_.child)).exists(mayFail) || !isComparable(order.head.dataType))
      throw new Unsupported("that sort key")
    val top = Map[String, Any](
      "keys" -> scope.nodesOf(keys.map(scope.resolve)).map(steps.add),
      "order" -> steps.add(scope.nodesOf(Seq(scope.resolve(order.head.child))).head),
      "descending" -> (order.head.direction == Descending),
      "nulls_first" -> (order.head.nullOrdering == NullsFirst),
      "limit" -> limit,
      "is_dense" -> isDense,
      "columns" -> columns.map(steps.add)
    )
    givingRows(Map("Top" -> top), output, isColumnar = false)
  }

  /** The partial half of an aggregate, with Spark's own buffers as its result.
    *
    * @param checksEachRow see [[AggregateSite]]
    */
  def aggregate(
      keys: Seq[Expression],
      functions: Seq[AggregateExpression],
      checksEachRow: Boolean
  ): Program = {
    val aggregate = new AggregateOutput(scope, steps, keys, functions, checksEachRow)
    program(Map("Aggregate" -> aggregate.fields), aggregate.columns, aggregate.finish, isColumnar = false)
  }

  private def repeat(count: Node, isOuter: Boolean): Node = copies(Operation.Repeat(count, isOuter))

  private def copies(operation: Operation): Node = {
    val position = new Node(operation, "Ints", Int.MaxValue, Risks.None)
    repeats = true
    steps.add(position)
    position
  }

  private def nodesOf(output: Seq[Attribute]): Seq[Node] = {
    force(output)
    scope.nodesOf(output.map(scope.resolve))
  }

  private def givingRows(output: Any, columns: Seq[Attribute], isColumnar: Boolean): Program = {
    val types = columns.map(_.dataType).toVector
    val restored = types.zipWithIndex.map { case (dataType, ordinal) => PackedValue.restored(dataType, ordinal) }
    val areKnown = types.forall(PackedValue.isKnown)
    program(output, types, if (areKnown) None else Some(restored), isColumnar && areKnown)
  }

  private def program(output: Any, columns: Seq[DataType], finish: Option[Seq[Expression]], isColumnar: Boolean) = {
    steps.finish()
    val types = table.map(_.dataType).toVector
    val lookups = joins.zipWithIndex.map { case (join, table) =>
      val fetched = steps.fetched.get(table).toList.flatMap(_.keys).map(join.columns)
      new LookupColumns(BindReferences.bindReferences(join.smallKeys ++ fetched, join.columns).toVector, join.keys.size)
    }
    new Program(
      types,
      steps.fields.keys.toVector,
      skip,
      steps.kinds.toVector,
      steps.steps.toVector,
      output,
      columns,
      finish,
      isColumnar && joins.isEmpty,
      lookups
    )
  }
}

/** Picks one of several forced values for each row, by its place among them. */
private object Choices {
  def among(values: Seq[Expression], place: Expression): Expression = values.head match {
    case first if values.forall(_ == first) => first
    case first: CreateNamedStruct if values.forall(_.isInstanceOf[CreateNamedStruct]) =>
      first.withNewChildren(values.map(_.children).transpose.map(among(_, place)))
    case first if values.forall(_.isInstanceOf[Literal]) && rangeOf(first.dataType).nonEmpty =>
      val all = Literal(
        new org.apache.spark.sql.catalyst.util.GenericArrayData(values.map(_.eval()).toArray),
        ArrayType(first.dataType)
      )
      val node = NestedFunctions.item(new Translator().apply(all), place.asInstanceOf[Computed].node, first.dataType)
      Computed(node, first.dataType)(all.toString)
    case _ =>
      val (nulls, others) = values.distinct.partition { case Literal(value, _) => value == null; case _ => false }
      val branches =
        (others ++ nulls).map(value => InSet(place, values.indices.filter(values(_) == value).toSet[Any]) -> value)
      CaseWhen(branches.init, branches.last._2)
  }
}
