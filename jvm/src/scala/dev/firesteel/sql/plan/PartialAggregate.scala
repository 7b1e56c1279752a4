package dev.firesteel.sql.plan

import dev.firesteel.sql.program.{AggregateTranslation, Conjuncts, Translator}
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, GetStructField}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike

/** Spark's operators from the partial half of an aggregate down to a cached table. Not a plan, so that no rule walks it. */
private[firesteel] final class PartialAggregate private (
    val top: BaseAggregateExec,
    projections: List[ProjectExec],
    val filter: Option[FilterExec],
    val leaf: SparkPlan
) extends Serializable {

  def aliases: Seq[Alias] = projections.flatMap(_.projectList).collect { case alias: Alias => alias }

  def subqueries: Seq[Expression] =
    (top :: projections ++ filter)
      .flatMap(_.expressions)
      .flatMap(_.collect { case subquery: ScalarSubquery => subquery })

  def transformExpressions(rule: PartialFunction[Expression, Expression]): PartialAggregate =
    PartialAggregate.of(top.transformUp { case step if !leaf.exists(_ eq step) => step.transformExpressions(rule) }).get

  private[plan] def conjuncts(table: CachedTable): Conjuncts = NativeScans.conjunctsOf(filter, table)

  /** Throws `Unsupported`. */
  def translate(translator: Translator): AggregateTranslation = {
    // Spark computes a projection for every row, even where the aggregate's CASE or FILTER would not use it.
    val computed =
      aliases.filter(_.child.exists(part => !part.isInstanceOf[Attribute] && !part.isInstanceOf[GetStructField]))
    translator.program.checks = computed.map(translator(_)).filter(_.isFallible).map(_.id)
    new AggregateTranslation(translator, top.groupingExpressions, top.aggregateExpressions)
  }

  /** What keeps it in Spark, if anything does. */
  private[plan] def obstacle(parent: Option[SparkPlan]): Option[String] = {
    val table = CachedTable.unapply(leaf).get
    val split = conjuncts(table)
    val isSorted = top.isInstanceOf[SortAggregateExec] && top.groupingExpressions.nonEmpty
    if (split.rest.nonEmpty) Some(split.obstacle.getOrElse("its filter"))
    else
      Translator.attempt(translate(table.translator(aliases))) match {
        case Left(what) => Some(what)
        case Right(_) if !top.isInstanceOf[HashAggregateExec] && !top.isInstanceOf[SortAggregateExec] =>
          Some(top.nodeName)
        // The native groups are not sorted, and their rows come in another order than after a sort.
        case Right(aggregate)
            if isSorted && (aggregate.isOrdered || !parent.exists(_.isInstanceOf[ShuffleExchangeLike])) =>
          Some("an aggregate that Spark sorts for")
        case _ => None
      }
  }
}

private[firesteel] object PartialAggregate {
  def of(plan: SparkPlan): Option[PartialAggregate] = plan match {
    case top: BaseAggregateExec if isPartial(top) =>
      def below(step: SparkPlan, projections: List[ProjectExec]): Option[PartialAggregate] = step match {
        case sort: SortExec if (step eq top.child) && top.isInstanceOf[SortAggregateExec] && isByKeys(sort, top) =>
          below(sort.child, projections)
        case project: ProjectExec => below(project.child, project :: projections)
        case filter @ FilterExec(_, leaf @ CachedTable(_)) =>
          Some(new PartialAggregate(top, projections, Some(filter), leaf))
        case CachedTable(_) => Some(new PartialAggregate(top, projections, None, step))
        case _ => None
      }
      below(top.child, Nil)
    case _ => None
  }

  /** With no function, only the lack of a required distribution tells it from the final half. */
  private def isPartial(top: BaseAggregateExec) = {
    val (keys, buffers) = top.resultExpressions.splitAt(top.groupingExpressions.size)
    // A function that the planner has copied has other attributes for its buffer, and Spark goes by their places.
    val givesBuffers = buffers.forall(_.isInstanceOf[Attribute]) &&
      buffers
        .map(_.dataType) == top.aggregateExpressions.flatMap(_.aggregateFunction.aggBufferAttributes).map(_.dataType)
    top.getClass.getName.startsWith(
      "org.apache.spark.sql.execution.aggregate."
    ) && top.requiredChildDistributionExpressions.isEmpty &&
    top.aggregateExpressions.forall(_.mode == Partial) && keys.corresponds(top.groupingExpressions)(
      _ semanticEquals _.toAttribute
    ) && givesBuffers
  }

  private def isByKeys(sort: SortExec, top: BaseAggregateExec) =
    !sort.global && top.groupingExpressions.nonEmpty && sort.sortOrder.size == top.groupingExpressions.size
}
