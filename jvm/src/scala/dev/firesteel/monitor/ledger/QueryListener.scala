package dev.firesteel.monitor.ledger

import dev.firesteel.lifecycle.{CacheReleaser, ReaderId}
import dev.firesteel.monitor.CallSites
import dev.firesteel.monitor.repeats.FileSteps
import dev.firesteel.monitor.savings.StageTime
import dev.firesteel.sql.auto.PlanRecord
import dev.firesteel.sql.plan.CacheUse
import dev.firesteel.util.{BestEffort, LruMap, RepeatCounter}
import org.apache.spark.scheduler._
import org.apache.spark.sql.catalyst.analysis.EliminateSubqueryAliases
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan, View}
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.sql.execution.ui.{SparkListenerSQLExecutionEnd, SparkListenerSQLExecutionStart}
import org.apache.spark.sql.execution.{SQLExecution, SparkPlan}

/** The counterpart of [[JobListener]] for SQL queries, each of which may run many jobs. */
private[firesteel] final class QueryListener(
    ledger: Ledger,
    dataFrames: DataFrameTracker,
    releaser: CacheReleaser,
    plans: PlanRecord,
    fileScans: RepeatCounter
) extends SparkListener {

  /** `outer` is the command or the query that it is a part of, which takes its plan and its stages. */
  private final class Query(
      val caches: Seq[CacheEntry],
      var site: Option[String],
      val startMillis: Long,
      outer: Option[Query]
  ) {
    val root: Query = outer.getOrElse(this)
    var seconds = 0.0
    var plans = List.empty[SparkPlan]
    var stages = List.empty[StageTime]
    var stageIds = Set.empty[Int]
  }

  private val savings = new QuerySavings(ledger)
  private val running = new LruMap[Long, Query](10000)
  private val byStage = new LruMap[Int, Query](10000)

  override def onJobStart(event: SparkListenerJobStart): Unit = BestEffort("follow a query") {
    def property(key: String) = Option(event.properties).flatMap(all => Option(all.getProperty(key)))
    for (id <- property(SQLExecution.EXECUTION_ID_KEY); query <- Option(running.get(id.toLong))) {
      query.site = property(CallSites.PropertyKey).orElse(query.site)
      query.stageIds ++= event.stageIds
      event.stageIds.foreach(byStage.put(_, query))
    }
  }

  override def onStageCompleted(event: SparkListenerStageCompleted): Unit =
    for (query <- Option(byStage.remove(event.stageInfo.stageId)); metrics <- Option(event.stageInfo.taskMetrics)) {
      query.seconds += metrics.executorRunTime / 1e3
      if (ledger.caches.nonEmpty)
        query.root.stages =
          (StageTime(metrics.executorRunTime * 1000000, event.stageInfo.accumulables.keySet.toSet) :: query.root.stages)
            .take(1000)
    }

  override def onOtherEvent(event: SparkListenerEvent): Unit = BestEffort("follow a query") {
    event match {
      case start: SparkListenerSQLExecutionStart =>
        // Its first job may take long to reach a cache, which must not expire meanwhile.
        val planned = Option(SQLExecution.getQueryExecution(start.executionId)).filter(_ => releaser.hasTimeout)
        val caches = planned.toList.flatMap(query => scannedIn(query.withCachedData))
        releaser.begin(caches)
        val outer = start.rootExecutionId.flatMap(id => Option(running.get(id)))
        running.put(start.executionId, new Query(caches, CallSites.in(start.description), start.time, outer))
      case end: SparkListenerSQLExecutionEnd =>
        for (query <- Option(running.remove(end.executionId))) {
          // A stage that is skipped never completes, and would keep the query's plans alive.
          query.stageIds.foreach(byStage.remove(_, query))
          val reader = ReaderId(isQuery = true, end.executionId)
          query.root.plans = (SqlInternals.outcomeOf(end).map(_._1.executedPlan) ++: query.root.plans).take(100)
          if (query.root eq query) {
            BestEffort("estimate what a cache saves")(savings.settle(reader, query.plans, query.stages))
            if (query.plans.exists(CacheUse.reads)) ledger.countQuery(query.plans.exists(CacheUse.runsInside))
          }
          releaser.end(query.caches, Seq(reader))
          for ((execution, action) <- SqlInternals.outcomeOf(end)) {
            val plan = execution.withCachedData
            val filled = ledger.caches.filter(_.filler.contains(reader))
            nameByViews(execution.analyzed, scannedIn(plan))
            // One with no name is the fill of an automatic cache, or a library's own.
            if (query.seconds > 0 && action.nonEmpty) {
              val run = PlanRecord.Run(query.seconds, (end.time - query.startMillis) / 1e3, query.site)
              plans.observe(execution, action, filled.flatMap(planOf), run)
            }
            for ((scan, share) <- FileSteps.of(execution, query.site) if query.seconds > 0)
              fileScans.observe(Seq(scan), 1, query.seconds * share)
            plans.markCached(filled.flatMap(_.data.stepKeys))
            if (action.toLowerCase.endsWith("checkpoint"))
              dataFrames.scannedBy(EliminateSubqueryAliases(plan)).foreach(_.isCheckpointed = true)
          }
        }
      case _ =>
    }
  }

  private def planOf(cache: CacheEntry): Option[LogicalPlan] =
    Some(cache.data).collect { case table: PersistedDataFrame if !table.isAutomatic => table.cached.plan }

  private def nameByViews(query: LogicalPlan, caches: Seq[CacheEntry]): Unit =
    for (
      cache <- caches if cache.viewName.isEmpty;
      table <- Some(cache.data).collect { case known: PersistedDataFrame => known }
    ) {
      cache.viewName = query.collectFirst {
        case view: View if view.sameResult(table.cached.plan) => view.desc.identifier.table
      }
    }

  private def scannedIn(plan: LogicalPlan): Seq[CacheEntry] =
    plan.collectWithSubqueries { case leaf: LeafNode => dataFrames.scannedBy(leaf).toList }.flatten.toList
}
