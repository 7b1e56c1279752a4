package dev.firesteel.monitor.ledger

import dev.firesteel.lifecycle.{CacheReleaser, ReaderId}
import dev.firesteel.monitor.CallSites
import dev.firesteel.monitor.repeats.{PlanSteps, RepeatCounter}
import dev.firesteel.util.{BestEffort, LruMap}
import org.apache.spark.scheduler._
import org.apache.spark.sql.catalyst.analysis.EliminateSubqueryAliases
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan}
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.sql.execution.ui.{SparkListenerSQLExecutionEnd, SparkListenerSQLExecutionStart}

/** The counterpart of [[JobListener]] for SQL queries, each of which may run many jobs. */
private[firesteel] final class QueryListener(
    ledger: Ledger,
    dataFrames: DataFrameTracker,
    releaser: CacheReleaser,
    repeats: RepeatCounter
) extends SparkListener {
  private final class Query(val caches: Seq[CacheEntry], var site: Option[String]) { var seconds = 0.0 }

  private val running = new LruMap[Long, Query](10000)
  private val byStage = new LruMap[Int, Query](10000)

  override def onJobStart(event: SparkListenerJobStart): Unit = BestEffort("follow a query") {
    def property(key: String) = Option(event.properties).flatMap(all => Option(all.getProperty(key)))
    for (id <- property(SQLExecution.EXECUTION_ID_KEY); query <- Option(running.get(id.toLong))) {
      query.site = property(CallSites.PropertyKey).orElse(query.site)
      event.stageIds.foreach(byStage.put(_, query))
    }
  }

  override def onStageCompleted(event: SparkListenerStageCompleted): Unit =
    for (query <- Option(byStage.remove(event.stageInfo.stageId)); metrics <- Option(event.stageInfo.taskMetrics)) {
      query.seconds += metrics.executorRunTime / 1e3
    }

  override def onOtherEvent(event: SparkListenerEvent): Unit = BestEffort("follow a query") {
    event match {
      case start: SparkListenerSQLExecutionStart =>
        // Its first job may take long to reach a cache, which must not expire meanwhile.
        val planned = Option(SQLExecution.getQueryExecution(start.executionId)).filter(_ => releaser.hasTimeout)
        val caches = planned.toList.flatMap(query => scannedIn(query.withCachedData))
        releaser.begin(caches)
        running.put(start.executionId, new Query(caches, CallSites.in(start.description)))
      case end: SparkListenerSQLExecutionEnd =>
        for (query <- Option(running.remove(end.executionId))) {
          releaser.end(query.caches, Seq(ReaderId(isQuery = true, end.executionId)))
          for ((execution, action) <- SqlInternals.outcomeOf(end)) {
            val plan = execution.withCachedData
            val filled = ledger.caches.filter(_.filler.contains(ReaderId(isQuery = true, end.executionId)))
            if (query.seconds > 0)
              repeats.observe(PlanSteps.of(plan, action, query.site) ++ filled.flatMap(_.fillSteps), 1, query.seconds)
            repeats.markCached(filled.flatMap(_.data.stepKeys))
            if (action.toLowerCase.endsWith("checkpoint"))
              dataFrames.scannedBy(EliminateSubqueryAliases(plan)).foreach(_.isCheckpointed = true)
          }
        }
      case _ =>
    }
  }

  private def scannedIn(plan: LogicalPlan): Seq[CacheEntry] =
    plan.collectWithSubqueries { case leaf: LeafNode => dataFrames.scannedBy(leaf).toList }.flatten.toList
}
