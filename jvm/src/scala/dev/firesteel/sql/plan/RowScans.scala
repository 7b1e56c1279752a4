package dev.firesteel.sql.plan

import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.sql.program.{Conjuncts, Effects, Unsupported}
import org.apache.spark.sql.catalyst.expressions.{And, Attribute, ExplodeBase, Expression}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec
import org.apache.spark.sql.internal.SQLConf

/** Plans a chain whose rows go on to Spark. The scan takes its first operators, and Spark keeps the rest.
  *
  * A user's function stays with Spark here. The scan would not make it faster, and would call it for rows that a limit
  * never asks for.
  *
  * @param above the ancestors of the chain, the nearest first
  */
private[plan] final class RowScans(chain: Chain, above: List[SparkPlan], declined: (SparkPlan, String) => Unit) {
  private final val MostAttempts = 8
  private val isForArrow = above.headOption.exists(_.isInstanceOf[ArrowBatchesExec])

  /** With every operator that gains from it. */
  def longest: SparkPlan = {
    val movable = chain.operators.takeWhile(isMovable)
    val ends = movable.indices.filter(index => isWorthEnding(movable(index))).map(_ + 1).reverse
    // Trying each end would make planning quadratic.
    val counts = (ends.take(MostAttempts) ++ ends.lastOption).distinct
    val attempts =
      counts.iterator.map(count => Unsupported.attempt(scan(chain.take(count), chain.operators.drop(count))))
    attempts.collectFirst { case Right(plan) => plan }.orElse(withPartOfFilter).getOrElse(decoding)
  }

  /** With no operator, but for a choice of columns on the way to Python. */
  def decoding: SparkPlan = {
    val count = if (isForArrow && chain.operators.forall(onlySelects)) chain.operators.size else 0
    scan(chain.take(count), chain.operators.drop(count))
  }

  private def isMovable(operator: SparkPlan) = operator match {
    case generate: GenerateExec if !generate.generator.isInstanceOf[ExplodeBase] => false
    case _ => operator.expressions.forall(isMovableValue)
  }

  private def isMovableValue(value: Expression) = Effects.mayMove(value) && Effects.isPure(value)

  private def isWorthEnding(operator: SparkPlan) = operator match {
    case _: FilterExec | _: BroadcastHashJoinExec => true
    case _: ProjectExec if isForArrow => onlySelects(operator)
    case project: ProjectExec =>
      val computed = project.projectList.filterNot(Pipeline.isSelected)
      computed.nonEmpty && !Consumers.mayStopEarly(above) &&
      computed.forall(column => SqlColumnLayout.of(column.dataType).exists(!_.kind.isNested))
    case _ => false
  }

  private def onlySelects(operator: SparkPlan) = operator match {
    case project: ProjectExec => project.projectList.forall(Pipeline.isSelected)
    case _ => false
  }

  /** The conjuncts that Spark tests before the first that it must keep. */
  private def withPartOfFilter: Option[SparkPlan] = chain.operators.headOption match {
    // A seeded rand() must see the same rows as it would without the cache.
    case Some(filter: FilterExec) if !filter.condition.deterministic =>
      declined(chain.table.scan, "a condition that is not deterministic")
      None
    case Some(filter: FilterExec) if Codegen.covers(filter) =>
      val (native, rest) = Conjuncts.inGeneratedOrder(filter.condition).span(isMovableValue)
      val kept = Conjuncts.split(filter.condition).filterNot(native.contains)
      if (native.isEmpty || rest.isEmpty) None
      else {
        val first = chain.copy(operators = Vector(FilterExec(native.reduce(And), chain.leaf)))
        Unsupported.attempt(scan(first, FilterExec(kept.reduce(And), first.top) +: chain.operators.tail)).toOption
      }
    case _ => None
  }

  /** @param rest Spark's operators above `taken`, from below */
  private def scan(taken: Chain, rest: Seq[SparkPlan]): SparkPlan = {
    val ancestors = rest.toList ++ above
    val output = ancestors.headOption match {
      case Some(project: ProjectExec) if taken.operators.nonEmpty =>
        taken.top.output.filter(project.references.contains)
      case _ => taken.top.output
    }
    val pipeline = taken.rows(output, mayFail = Consumers.computeEveryColumn(ancestors))
    def native(isColumnar: Boolean) = NativeScanExec(pipeline, pipeline.subqueries, isColumnar, pipeline.inputs)
    val source =
      if (pipeline.program.isColumnar && suitsVectors(output, ancestors)) ColumnarToRowExec(native(isColumnar = true))
      else if (taken.operators.nonEmpty || isForArrow && rest.isEmpty) native(isColumnar = false)
      else taken.leaf
    rest.foldLeft(source)((child, operator) => Chain.withInput(operator, child))
  }

  private def suitsVectors(columns: Seq[Attribute], ancestors: List[SparkPlan]) =
    SQLConf.get.cacheVectorizedReaderEnabled && ancestors.headOption.exists(takesGeneratedRows) &&
      !Codegen.areTooMany(columns) && NestedViews.stayHidden(columns, ancestors)

  // Any other parent needs whole rows anyway, or belongs to another plugin.
  private def takesGeneratedRows(parent: SparkPlan) =
    parent.isInstanceOf[CodegenSupport] && !parent.supportsColumnar && !parent.isInstanceOf[ColumnarToRowTransition] &&
      parent.getClass.getName.startsWith("org.apache.spark.sql.execution.")
}

/** What the operators above a scan, the nearest first, do with its rows. */
private[plan] object Consumers {
  def mayStopEarly(above: List[SparkPlan]): Boolean = above
    .collectFirst {
      case _: LimitExec => true
      case _: Exchange | _: SortExec | _: BaseAggregateExec => false
    }
    .contains(true)

  /** Otherwise generated code may put a column off until it has dropped some rows. */
  def computeEveryColumn(above: List[SparkPlan]): Boolean = above match {
    case Nil | (_: SortExec | _: BaseAggregateExec) :: _ => true
    case (project: ProjectExec) :: rest if project.projectList.forall(_.isInstanceOf[Attribute]) =>
      computeEveryColumn(rest)
    case nearest :: _ => !Codegen.covers(nearest)
  }
}
