package dev.firesteel.monitor.savings

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, QueryStageExec}

/** Reads a plan that has run. It takes none of Spark's locks. */
private[savings] object PlanParts {
  def inputsOf(plan: SparkPlan): Seq[SparkPlan] = plan match {
    case adaptive: AdaptiveSparkPlanExec => Seq(adaptive.executedPlan)
    case stage: QueryStageExec => Seq(stage.plan)
    case _ => plan.children.toList
  }

  def countOf(plan: SparkPlan, metric: String): Double = plan.metrics.get(metric).fold(0.0)(_.value.toDouble)

  /** An operator that does not count its rows is taken to pass them all on. */
  def rowsOf(plan: SparkPlan): Double = {
    val counted = countOf(plan, "numOutputRows")
    if (counted > 0) counted else rowsInto(plan)
  }

  def rowsInto(plan: SparkPlan): Double = inputsOf(plan).map(rowsOf).sum
}
