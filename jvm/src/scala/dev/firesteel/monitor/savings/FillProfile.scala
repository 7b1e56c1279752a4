package dev.firesteel.monitor.savings

import dev.firesteel.sql.plan.FileVectors
import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.Exchange

/** The task time of a stage, and the ids of the SQL metrics that it updated. */
private[monitor] final case class StageTime(nanos: Long, metrics: Set[Long])

/** What computing a cached DataFrame took in each of its stages, and so what a query would have taken without it. */
private[monitor] final class FillProfile private (plan: SparkPlan, earlierStages: Map[Int, Double]) {
  private val whole = new PrunedWork(plan, plan.output, None).byStage

  /** Of the shuffles and broadcasts below the cached partitions. */
  def upstreamNanos: Double = earlierStages.values.sum

  /** @param partitionsNanos what computing the partitions that were read takes, with all their columns
    * @return the time of the last stage, and that of the stages before it
    */
  def uncachedNanos(read: CacheRead, partitionsNanos: Double): (Double, Double) = {
    val rows = math.max(PlanParts.rowsOf(plan), 1)
    def shareOf(part: Double) = math.max(math.min(part / rows, 1), 0)
    val filter = Some(read.filtered.map(plan.output)).filter(_.nonEmpty).map { columns =>
      Pushed(AttributeSet(columns), shareOf(read.passingRows(rows)), shareOf(read.scannedRows))
    }
    val pruned = new PrunedWork(plan, read.columns.map(plan.output), filter).byStage
    def share(stage: Int) = if (whole(stage) > 0) math.min(pruned(stage) / whole(stage), 1) else 1.0
    val replaced = if (read.scannedRows > 0) read.replacedNanos(rows) else 0.0
    // A fill that takes a file's vectors looks up their dictionaries as part of its writing. A query would have had to.
    val lookUps =
      if (FileVectors.scanIn(plan).isEmpty) 0.0 else read.scannedRows * RowCosts.ofTaking(read.columns.map(plan.output))
    (
      partitionsNanos * share(plan.id) + replaced + lookUps,
      earlierStages.map { case (stage, nanos) => nanos * share(stage) }.sum
    )
  }
}

private[monitor] object FillProfile {

  /** `stages` are those of the query that filled it. */
  def apply(plan: SparkPlan, stages: Seq[StageTime]): FillProfile = {
    // An exchange's own metrics are updated on both of its sides.
    def owners(step: SparkPlan, stage: Option[Int]): Seq[(Long, Int)] = step match {
      case exchange: Exchange => owners(exchange.child, Some(exchange.id))
      case _ =>
        stage.toList
          .flatMap(id => step.metrics.values.map(_.id -> id)) ++ PlanParts.inputsOf(step).flatMap(owners(_, stage))
    }
    val owner = owners(plan, None).toMap
    val times = stages.flatMap(stage => stage.metrics.collectFirst(owner).map(_ -> stage.nanos.toDouble))
    new FillProfile(plan, times.groupBy(_._1).map { case (stage, all) => stage -> all.map(_._2).sum })
  }
}
