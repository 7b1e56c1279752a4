package dev.firesteel.sql.plan

import dev.firesteel.sql.program.{Conjuncts, Translator}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildRight}
import org.apache.spark.sql.catalyst.plans.{Inner, LeftSemi}
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan, TakeOrderedAndProjectExec}
import org.apache.spark.sql.types.{ByteType, IntegerType, LongType, ShortType}

/** Lets a scan drop rows early for an operator above it, which still does all its work. */
private[firesteel] abstract class Narrowing(val description: String) {

  /** Called as the query runs. */
  def addTo(translator: Translator): Unit
}

private[plan] object Narrowing {

  // Past these, the scan's own work for each batch or task would outweigh what it saves.
  private final val MaxLimit = 20000
  private final val MaxKeys = 200000

  /** @param below the scan or its filter, whose rows `above.head` takes
    * @param untested what Spark has yet to test of that filter
    */
  def of(
      below: SparkPlan,
      untested: Seq[Expression],
      above: List[SparkPlan],
      translator: Translator
  ): Option[Narrowing] = {
    def isHarmless(value: Expression) =
      value.deterministic && !value.exists(_.isInstanceOf[PlanExpression[_]]) && !Conjuncts.mayThrow(value, translator)

    def search(
        from: SparkPlan,
        rest: List[SparkPlan],
        inScan: Expression => Expression,
        isWhole: Boolean
    ): Option[Narrowing] = {
      def usable(key: Expression) = Some(inScan(key)).filter(key => isHarmless(key) && translator.attempt(key).isRight)
      rest match {
        case (project: ProjectExec) :: further if project.projectList.map(inScan).forall(isHarmless) =>
          val named = project.projectList.collect { case alias: Alias => alias.exprId -> inScan(alias.child) }.toMap
          search(
            project,
            further,
            value => inScan(value.transformUp { case column: Attribute => named.getOrElse(column.exprId, column) }),
            isWhole
          )
        case (filter: FilterExec) :: further if isHarmless(inScan(filter.condition)) =>
          search(filter, further, inScan, isWhole = false)
        case (top: TakeOrderedAndProjectExec) :: _
            if isWhole && top.limit <= MaxLimit && top.sortOrder.forall(order => isHarmless(inScan(order.child))) =>
          usable(top.sortOrder.head.child).map(leaders(_, top))
        case (join: BroadcastHashJoinExec) :: _
            if (join.joinType == Inner || join.joinType == LeftSemi) && join.leftKeys.size == 1 =>
          val (streamed, key, build) = join.buildSide match {
            case BuildRight => (join.left, join.leftKeys.head, join.right)
            case BuildLeft => (join.right, join.rightKeys.head, join.left)
          }
          // Only an adaptive plan has built its broadcast by now, and is sure not to swap it for another.
          Some(build)
            .collect { case stage: BroadcastQueryStageExec if (streamed eq from) && isSmall(stage) => stage }
            .flatMap(stage => usable(key).map(keys(_, stage)))
        case _ => None
      }
    }
    if (untested.forall(isHarmless)) search(below, above, identity, isWhole = untested.isEmpty) else None
  }

  private def isSmall(stage: BroadcastQueryStageExec) =
    stage.isMaterialized && stage.getRuntimeStatistics.rowCount.exists(_ <= MaxKeys)

  private def leaders(key: Expression, top: TakeOrderedAndProjectExec) = new Narrowing(s"first ${top.limit} by $key") {
    override def addTo(translator: Translator): Unit = {
      val order = top.sortOrder.head
      translator.program.top = Some(
        (translator(key).id, top.limit, order.direction == Descending, order.nullOrdering == NullsFirst)
      )
    }
  }

  private def keys(key: Expression, build: SparkPlan) = new Narrowing(s"$key among a join's keys") {
    override def addTo(translator: Translator): Unit = {
      // Spark widens a lone integer key.
      val stored = if (Seq(ByteType, ShortType, IntegerType).contains(key.dataType)) LongType else key.dataType
      val present = SqlInternals.keysOf(build).map(row => InternalRow.copyValue(row.get(0, stored))).toVector
      translator.program.optional = Seq(translator.among(key, present.filter(_ != null)).id)
    }
  }
}
