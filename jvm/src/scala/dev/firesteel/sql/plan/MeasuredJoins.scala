package dev.firesteel.sql.plan

import scala.annotation.tailrec

import dev.firesteel.conf.{Overhead, Settings}
import dev.firesteel.util.HumanFormat
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.optimizer.JoinSelectionHelper
import org.apache.spark.sql.catalyst.planning.ExtractEquiJoinKeys
import org.apache.spark.sql.catalyst.plans.logical.{BROADCAST, HintInfo, Join, JoinHint, LogicalPlan}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.adaptive.{BroadcastQueryStageExec, ExchangeQueryStageExec, LogicalQueryStage}
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy, UnaryExecNode}
import org.apache.spark.sql.internal.SQLConf

/** Broadcasts a side of a join that Spark would shuffle, if it comes from a cache and is known to be small.
  *
  * The size is never a guess, and is the one by which adaptive execution would broadcast that side after shuffling both.
  * No estimate changes, so nothing that is computed from the side seems smaller than it did.
  */
private[firesteel] final class MeasuredJoins(session: SparkSession) extends SparkStrategy {
  import MeasuredJoins._

  /** Spark's own strategy. Its helper is not mixed in here, since that trait's methods differ between releases. */
  private lazy val stock: SparkStrategy with JoinSelectionHelper = session.sessionState.planner.JoinSelection

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case join: Join if join.children.exists(sideOf(_).nonEmpty) && isShuffled(join) =>
      val candidates = Seq(join.right -> stock.canBuildBroadcastRight _, join.left -> stock.canBuildBroadcastLeft _)
        .collect { case (child, canBuild) if canBuild(join.joinType) => sideOf(child).map(child -> _) }
        .flatten
        .sortBy(_._2.mostBytes)
      val small = candidates.iterator.flatMap { case (child, side) => sizeOf(child, side).map(child -> _) }
      small.take(1).toList.flatMap { case (child, bytes) => broadcasting(join, child, bytes) }
    case _ => Nil
  }

  /** A user's hint stands. */
  private def isShuffled(join: Join) = {
    val conf = SQLConf.get
    Settings.Statistics.in(conf.getConfString(_, null)) && limit > 0 && join.hint == JoinHint.NONE &&
    !join.isStreaming && ExtractEquiJoinKeys.unapply(join).nonEmpty &&
    !(stock.canBuildBroadcastLeft(join.joinType) && stock.canBroadcastBySize(join.left, conf)) &&
    !(stock.canBuildBroadcastRight(join.joinType) && stock.canBroadcastBySize(join.right, conf)) &&
    !join.children.exists(isBroadcast)
  }

  private def limit: Long = math.min(SQLConf.get.autoBroadcastJoinThreshold, safeBytes)

  /** A threshold may be set far above what the driver can collect or hold, since Spark's estimates are so high. */
  private lazy val safeBytes: Long = {
    val conf = session.sparkContext.getConf
    val results = Some(conf.getSizeAsMb("spark.driver.maxResultSize", "1g") << 20).filter(_ > 0)
    val heaps = Seq(Runtime.getRuntime.maxMemory, Overhead.heap(conf))
    (heaps.map(_ / 32) ++ results.map(_ / 4)).min
  }

  /** Only a query that is running is measured, and only once. */
  private def sizeOf(child: LogicalPlan, side: CachedSide): Option[Long] = {
    def measured = {
      val original = originalOf(child)
      if (original.getTagValue(Measured).isEmpty) original.setTagValue(Measured, side.measure(limit))
      original.getTagValue(Measured).flatten
    }
    val mayFit = child.isInstanceOf[LogicalQueryStage] && side.isFiltered && side.mostBytes / MostShrinking <= limit
    if (side.mostBytes <= limit) Some(side.mostBytes) else if (mayFit) measured.filter(_ <= limit) else None
  }

  private def broadcasting(join: Join, small: LogicalPlan, bytes: Long): Seq[SparkPlan] = {
    val hints = join.children.map(child => Some(HintInfo(Some(BROADCAST))).filter(_ => child eq small))
    stock(join.copy(hint = JoinHint(hints.head, hints.last))).collect {
      case planned: BroadcastHashJoinExec if isMarked(small) => planned
      case planned: BroadcastHashJoinExec =>
        val marked = MeasuredExec(bytes, NativeJoins.small(planned))
        marked.setLogicalLink(small)
        planned.mapChildren(child => if (child eq marked.child) marked else child)
    }
  }
}

private object MeasuredJoins {
  private val Measured = TreeNodeTag[Option[Long]]("firesteel.measured")

  /** A filter seldom keeps less than this part of a table, so a larger one is not worth reading twice. */
  private final val MostShrinking = 64

  /** None once it has been shuffled, since Spark then knows its size. */
  private def sideOf(child: LogicalPlan) = child match {
    case LogicalQueryStage(_, _: ExchangeQueryStageExec) => None
    case _ => CachedSide.of(originalOf(child))
  }

  @tailrec private def originalOf(child: LogicalPlan): LogicalPlan = child match {
    case stage: LogicalQueryStage => originalOf(stage.logicalPlan)
    case _ => child
  }

  private def stagedAs(child: LogicalPlan) = Some(child).collect { case stage: LogicalQueryStage => stage.physicalPlan }
  private def isBroadcast(child: LogicalPlan) = stagedAs(child).exists(_.isInstanceOf[BroadcastQueryStageExec])
  private def isMarked(child: LogicalPlan) = stagedAs(child).exists(_.isInstanceOf[MeasuredExec])
}

/** Shows in a plan why its child is broadcast. It does nothing. */
private[plan] final case class MeasuredExec(mostBytes: Long, child: SparkPlan) extends UnaryExecNode {
  override def nodeName: String = "MeasuredInCache"
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
  override protected def doExecute(): RDD[InternalRow] = child.execute()
  override protected def stringArgs: Iterator[Any] = Iterator(s"at most ${HumanFormat.bytes(mostBytes)}")
  override protected def doCanonicalize(): SparkPlan = child.canonicalized
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
