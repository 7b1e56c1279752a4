package dev.firesteel.monitor.savings

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeSet, Expression, NamedExpression}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.{BaseJoinExec, ShuffledJoin}

/** A query's filter on a cached table.
  *
  * @param passing the share of the rows that meet it
  * @param unskipped the share that statistics or partitions cannot rule out
  */
private[savings] final case class Pushed(columns: AttributeSet, passing: Double, unskipped: Double)

/** The work in each stage of a cached plan, had Spark pruned its columns and pushed a filter down as far as it goes. */
private[savings] final class PrunedWork(root: SparkPlan, columns: Seq[Attribute], filter: Option[Pushed]) {
  import PlanParts._

  /** By the id of the exchange that ends the stage, or of the root. */
  val byStage: mutable.Map[Int, Double] = mutable.Map.empty[Int, Double].withDefaultValue(0)

  private val spared = mutable.Set.empty[Int]

  visit(root, AttributeSet(columns), filter, root.id)

  private def visit(plan: SparkPlan, wanted: AttributeSet, pushed: Option[Pushed], outer: Int): Unit = {
    val stage = if (plan.isInstanceOf[Exchange]) plan.id else outer
    val (cost, used) = plan match {
      case scan: FileSourceScanExec => (ofScan(scan, wanted, pushed), Nil)
      case _ => ofOperator(plan, wanted)
    }
    val inputs = inputsOf(plan).map(input => input -> pushed.flatMap(through(plan, input, _)))
    plan match {
      case join: ShuffledJoin => spared ++= PrunedJoins.sparedBy(join, wanted).map(_.id)
      case _ =>
    }
    if (!spared(plan.id)) byStage(stage) += cost * inputs.flatMap(_._2).headOption.fold(1.0)(_.passing)
    for ((input, below) <- inputs) {
      val alike =
        if (plan.isInstanceOf[UnionExec])
          plan.output.zip(input.output).filter(pair => wanted.contains(pair._1)).map(_._2)
        else Nil
      visit(input, wanted ++ AttributeSet(used ++ alike), below, stage)
    }
  }

  /** Its work, and the expressions that it evaluates. */
  private def ofOperator(plan: SparkPlan, wanted: AttributeSet): (Double, Seq[Expression]) = {
    def kept(all: Seq[NamedExpression]) = all.filter(named => wanted.contains(named.toAttribute))
    def evaluating(all: Seq[Expression]) = (rowsInto(plan) * all.map(RowCosts.ofExpression).sum, all)
    val carried = plan.output.filter(wanted.contains)
    def added = carried.filterNot(plan.inputSet.contains)
    plan match {
      case project: ProjectExec => evaluating(kept(project.projectList))
      case step: FilterExec => evaluating(Seq(step.condition))
      case aggregate: BaseAggregateExec =>
        val results = kept(aggregate.resultExpressions)
        val needed = wanted ++ AttributeSet(results)
        val functions = aggregate.aggregateExpressions.filter(function => needed.contains(function.resultAttribute))
        val used = results ++ aggregate.groupingExpressions ++ functions.map(_.aggregateFunction)
        val ofRow = RowCosts.ofAggregate(aggregate.groupingExpressions, functions)
        (rowsInto(plan) * ofRow + rowsOf(plan) * RowCosts.OtherOperator, used)
      case _: Exchange | _: SortExec | _: BaseJoinExec =>
        (rowsInto(plan) * RowCosts.ofMoving(carried), plan.expressions)
      case _ if plan.nodeName.endsWith("EvalPython") || plan.nodeName == "Window" =>
        val each = if (plan.nodeName == "Window") RowCosts.OtherOperator else RowCosts.PythonFunction
        (rowsInto(plan) * each * added.size, if (added.isEmpty) Nil else plan.expressions)
      case _ if inputsOf(plan).isEmpty || plan.isInstanceOf[ColumnarToRowExec] =>
        val opaque = if (plan.isInstanceOf[RDDScanExec]) 100.0 * plan.output.size else 0.0
        (countOf(plan, "numOutputRows") * (1 + opaque + RowCosts.ofTaking(carried)), Nil)
      case _ if plan.expressions.isEmpty || plan.children.isEmpty => (0, Nil)
      case _ => (rowsInto(plan) * RowCosts.OtherOperator, plan.expressions)
    }
  }

  private def ofScan(scan: FileSourceScanExec, wanted: AttributeSet, pushed: Option[Pushed]): Double = {
    val (stored, partitions) = scan.output.splitAt(scan.requiredSchema.size)
    val read = stored.filter(wanted.contains)
    val skips = pushed.filter(filter => scan.supportsColumnar || partitions.exists(filter.columns.contains))
    val (each, ofType) = RowCosts.ofScan(scan, pushed.filter(_ => skips.isEmpty))
    // A reader of text stops converting a row once it has failed the filter, and only counts lines if no column is wanted.
    def share(column: Attribute) =
      pushed.filter(by => skips.isEmpty && !by.columns.contains(column)).fold(1.0)(_.passing)
    val ofLine = if (read.isEmpty && scan.relation.toString == "csv") each / 5 else each
    val ofValues = read.map(column => ofType(column.dataType) * share(column)).sum
    rowsOf(scan) * (ofLine + ofValues) * skips.fold(1.0)(_.unskipped)
  }

  private def through(plan: SparkPlan, input: SparkPlan, pushed: Pushed): Option[Pushed] = {
    val renamed = plan.expressions.collect { case alias @ Alias(source: Attribute, _) => alias.exprId -> source }.toMap
    val columns = AttributeSet(pushed.columns.toSeq.map(column => renamed.getOrElse(column.exprId, column)))
    val stops = plan.isInstanceOf[LimitExec] || plan.nodeName == "Window" || !plan.expressions.forall(_.deterministic)
    Some(pushed.copy(columns = columns)).filter(_ => !stops && columns.subsetOf(input.outputSet))
  }
}
