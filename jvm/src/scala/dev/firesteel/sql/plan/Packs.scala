package dev.firesteel.sql.plan

import scala.annotation.tailrec

import dev.firesteel.conf.Settings
import dev.firesteel.sql.files.Delta
import dev.firesteel.sql.program.Effects
import dev.firesteel.sql.scan.Packing
import org.apache.spark.sql.catalyst.expressions.Nondeterministic
import org.apache.spark.sql.catalyst.plans.physical.RoundRobinPartitioning
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, ShuffledHashJoinExec, SortMergeJoinExec}
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}
import org.apache.spark.sql.internal.SQLConf

/** Packs each stage that reads only our caches, if they have more partitions than their size calls for.
  *
  * A cache of anything after a shuffle has 200, and a task for each costs far more than reading it. So does one for each of the 50
  * in which Delta Lake caches a table's log, and which it reads to plan every query.
  */
private[firesteel] final class Packs extends Rule[SparkPlan] {
  import Packs._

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

  private def packed(stage: SparkPlan, keepsOrder: Boolean, isRoot: Boolean = false): SparkPlan = {
    val inputs = inputsOf(stage)
    val sizes = inputs.collect {
      case cache: InMemoryTableScanExec if isPackable(cache) =>
        bytesOf(cache) -> cache.relation.cacheBuilder.cachedColumnBuffers.getNumPartitions
      case files: FileCacheScanExec if files.decision.isKept => files.decision.decodedBytes -> files.decision.partitions
      case log: RDDScanExec if Delta.isState(log) => 0L -> log.rdd.getNumPartitions
    }
    if (sizes.isEmpty || sizes.size < inputs.size) stage
    else {
      val (packing, partitions) = (Packing.reading(sizes.map(_._1).sum, keepsOrder), sizes.map(_._2).max)
      if (packing.pays(partitions, stage.session.sparkContext.defaultParallelism)) PackExec(packing, isRoot, stage)
      else stage
    }
  }
}

private[plan] object Packs extends AdaptiveSparkPlanHelper {

  /** About what a scan reads of a filled cache, decoded. */
  private def bytesOf(cache: InMemoryTableScanExec): Long =
    (cache.relation.computeStats().sizeInBytes * (cache.output.size + 1) / (cache.relation.output.size + 1)).toLong

  /** What a stage reads. It stops early at an operator that keeps Spark's tasks, and gives that. */
  private def inputsOf(plan: SparkPlan): Seq[SparkPlan] = plan match {
    case CachedTable(table) => Seq(table.scan)
    case scan: NativeScanExec if scan.pipeline.operators.forall(isBlind) => inputsOf(scan.children.head)
    case objects: SerializeFromObjectExec => Delta.belowAddFiles(objects).fold(Seq(plan))(inputsOf)
    case _ if !isBlind(plan) => Seq(plan)
    case join: BroadcastHashJoinExec => inputsOf(NativeJoins.streamed(join))
    // Not a shuffled hash join, which keeps its memory until its task ends, nor a limit, below which a sort may.
    case _: ProjectExec | _: FilterExec | _: ColumnarToRowExec | _: GenerateExec | _: ExpandExec |
        _: BaseAggregateExec | _: SortExec | _: WindowExec | _: WindowGroupLimitExec | _: UnionExec |
        _: SortMergeJoinExec | _: MeasuredExec | _: WholeStageCodegenExec | _: InputAdapter =>
      plan.children.flatMap(inputsOf)
    case _ => Seq(plan)
  }

  /** Its blocks may go at any time, and then the pack's task runs the cache's own plan. */
  private def isPackable(cache: InMemoryTableScanExec) =
    cache.relation.cacheBuilder.isCachedColumnBuffersLoaded && !keepsMemory(cache.relation.cachedPlan)

  /** Whether it has memory that is neither spilled nor freed before the task ends. */
  private def keepsMemory(plan: SparkPlan): Boolean = find(plan) {
    case cache: InMemoryTableScanExec => keepsMemory(cache.relation.cachedPlan)
    case operator => operator.isInstanceOf[ShuffledHashJoinExec]
  }.nonEmpty

  /** A user's function can ask for its task, and nothing tells how long it takes. */
  private def isBlind(operator: SparkPlan) = !operator.expressions.exists(_.exists { part =>
    part.isInstanceOf[Nondeterministic] || !Effects.isPureItself(part) && !Delta.isFileCounter(part)
  })

  /** How to pack the job that fills a cache whose shuffles have run, if each of its inputs has a known size. */
  def forFilling(plan: SparkPlan): Option[Packing] = {
    val sizes = inputsOf(lastStageOf(plan)).map {
      case shuffle: ShuffleQueryStageExec => Some(shuffle.getRuntimeStatistics.sizeInBytes.toLong)
      case cache: InMemoryTableScanExec if isPackable(cache) => Some(bytesOf(cache))
      case _ => None
    }
    // With no cache, adaptive execution would make tasks of this size too.
    val perTask = plan.conf.getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES)
    if (sizes.contains(None)) None else Some(Packing(sizes.flatten.sum / perTask, keepsOrder = false, isFill = true))
  }

  @tailrec private def lastStageOf(plan: SparkPlan): SparkPlan = plan match {
    case _: ExchangeQueryStageExec => plan
    case _: AdaptiveSparkPlanExec | _: QueryStageExec | _: PackExec => lastStageOf(allChildren(plan).head)
    case _ => plan
  }
}
