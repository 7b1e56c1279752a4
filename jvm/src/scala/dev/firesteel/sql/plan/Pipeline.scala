package dev.firesteel.sql.plan

import dev.firesteel.sql.program.Program
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, NamedExpression}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec

/** Some of Spark's operators above a cached table, and the program that takes their place. It is not a plan, so that no
  * rule walks it.
  *
  * @param replaced the last of them
  * @param operators all of them, from the table upwards
  * @param topK what the operator above lets it drop
  * @param inputs the table, and then the small side of each join
  */
private[firesteel] final class Pipeline(
    val replaced: SparkPlan,
    @transient val operators: Seq[SparkPlan],
    @transient val topK: Option[TopK],
    @transient private[plan] val program: Program,
    @transient columnNames: Seq[String],
    @transient val inputs: Seq[SparkPlan]
) extends Serializable {
  private final val MostListedSteps = 200

  val aggregate: Option[BaseAggregateExec] = operators.lastOption.collect { case last: BaseAggregateExec => last }

  val name: String =
    if (aggregate.nonEmpty) "NativeAggregate"
    else if (inputs.size > 1) "NativeJoin"
    else if (topK.nonEmpty || operators.exists(_.isInstanceOf[FilterExec])) "NativeFilter"
    else if (stages.nonEmpty) "NativeProject"
    else "CachedVectors"

  /** For joins whose small sides do not fit. Which of its steps generate code is decided now, with the rest of the plan. */
  @transient private[plan] val bySpark: Option[SparkPlan] =
    if (inputs.size == 1) None
    else {
      def cutOff(plan: SparkPlan): SparkPlan = inputs.indexWhere(_ eq plan) match {
        case -1 => plan.mapChildren(cutOff)
        case index => ChildExec(index, plan.output, plan.outputPartitioning, plan.outputOrdering)
      }
      Some(CollapseCodegenStages().apply(cutOff(replaced)))
    }

  /** Whether it gives some columns of some rows just as they are stored. */
  def onlySelects: Boolean = aggregate.isEmpty && topK.isEmpty && operators.forall {
    case project: ProjectExec => project.projectList.forall(Pipeline.isSelected)
    case other => other.isInstanceOf[FilterExec]
  }

  def subqueries: Seq[Expression] =
    operators.flatMap(_.expressions).flatMap(_.collect { case subquery: ScalarSubquery => subquery })

  /** What it does, in the query's own terms. A task's copy has none of these three. */
  def stages: Seq[(String, Seq[Any])] =
    if (operators == null) Nil
    else operators.flatMap(stagesOf).filter(_._2.nonEmpty) ++ topK.toList.flatMap(_.stages)

  def asked: Seq[String] = if (program == null) Nil else program.asked

  def listing: Seq[String] = {
    val lines = program.listing(columnNames).take(MostListedSteps + 1).toVector
    if (lines.size > MostListedSteps) lines.init :+ "..." else lines
  }

  private def stagesOf(operator: SparkPlan): Seq[(String, Seq[Any])] = operator match {
    case filter: FilterExec => Seq("filter" -> Seq(filter.condition))
    case project: ProjectExec => Seq("project" -> project.projectList.filter(_.isInstanceOf[Alias]))
    case generate: GenerateExec =>
      Seq((if (generate.outer) "explode outer" else "explode") -> generate.generator.children)
    case join: BroadcastHashJoinExec =>
      val equalities = join.leftKeys.zip(join.rightKeys).map { case (left, right) => s"$left = $right" }
      Seq(s"join ${join.joinType.toString.takeWhile(_ != '(')}" -> (equalities ++ join.condition.map(_.toString)))
    case expand: ExpandExec => Seq("expand" -> expand.projections.map(_.mkString("(", ", ", ")")))
    case last: BaseAggregateExec =>
      Seq("group by" -> last.groupingExpressions, "aggregate" -> last.aggregateExpressions)
    case _ => Nil
  }
}

private[plan] object Pipeline {
  def isSelected(column: NamedExpression): Boolean = column match {
    case _: Attribute | Alias(_: Attribute, _) => true
    case _ => false
  }
}
