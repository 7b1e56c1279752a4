package dev.firesteel.sql.plan

import dev.firesteel.conf.Settings
import dev.firesteel.sql.program.Effects
import dev.firesteel.sql.scan.{PackedRDD, Packing}
import org.apache.spark.sql.catalyst.expressions.Nondeterministic
import org.apache.spark.sql.catalyst.plans.physical.RoundRobinPartitioning
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, SortMergeJoinExec}
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}

/** Packs each stage that reads only our caches, if they have more partitions than their size calls for.
  *
  * A cache of anything after a shuffle has 200, and a task for each costs far more than reading it.
  */
private[firesteel] final class Packs extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan =
    if (!Settings.Packs.in(conf.getConfString(_, null))) plan
    else {
      val below = plan.transformUp {
        // Where a round-robin exchange sends a row depends on its task.
        case shuffle: ShuffleExchangeExec
            if !shuffle.outputPartitioning.isInstanceOf[RoundRobinPartitioning] && isBlind(shuffle) =>
          // With several executors, Spark itself fetches a shuffle's blocks in no set order.
          shuffle.mapChildren(packed(_, keepsOrder = false))
        case broadcast: BroadcastExchangeExec => broadcast.mapChildren(packed(_, keepsOrder = true))
        case top: TakeOrderedAndProjectExec if isBlind(top) => top.mapChildren(packed(_, keepsOrder = false))
      }
      packed(below, keepsOrder = true, isRoot = true)
    }

  private def packed(stage: SparkPlan, keepsOrder: Boolean, isRoot: Boolean = false): SparkPlan =
    cachesOf(stage).filter(_.forall(_.relation.cacheBuilder.isCachedColumnBuffersLoaded)).fold(stage) { caches =>
      val bytes = caches.map { cache =>
        cache.relation.computeStats().sizeInBytes * (cache.output.size + 1) / (cache.relation.output.size + 1)
      }.sum
      val partitions = caches.map(_.relation.cacheBuilder.cachedColumnBuffers.getNumPartitions).max
      val tasks = PackedRDD.tasksFor(bytes.toLong, partitions, stage.session.sparkContext.defaultParallelism)
      if (partitions < 2 * tasks) stage else PackExec(Packing(bytes.toLong, keepsOrder), isRoot, stage)
    }

  /** None if the stage reads anything else, or has an operator that could see its task.
    *
    * A shuffled hash join keeps its memory until its task ends, and so may whatever is below a limit.
    */
  private def cachesOf(plan: SparkPlan): Option[Seq[InMemoryTableScanExec]] = plan match {
    case CachedTable(table) => Some(table.scan).collect { case cache: InMemoryTableScanExec => Seq(cache) }
    case scan: NativeScanExec => if (scan.pipeline.operators.forall(isBlind)) cachesOf(scan.children.head) else None
    case _ if !isBlind(plan) => None
    case join: BroadcastHashJoinExec => cachesOf(NativeJoins.streamed(join))
    case _: ProjectExec | _: FilterExec | _: ColumnarToRowExec | _: GenerateExec | _: ExpandExec |
        _: BaseAggregateExec | _: SortExec | _: WindowExec | _: WindowGroupLimitExec | _: UnionExec |
        _: SortMergeJoinExec =>
      val inputs = plan.children.map(cachesOf)
      if (inputs.contains(None)) None else Some(inputs.flatten.flatten)
    case _ => None
  }

  /** A user's function can ask for its task's partition. */
  private def isBlind(operator: SparkPlan) =
    operator.expressions.forall(value => Effects.isPure(value) && !value.exists(_.isInstanceOf[Nondeterministic]))
}
