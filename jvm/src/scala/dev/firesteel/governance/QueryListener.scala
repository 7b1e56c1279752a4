package dev.firesteel.governance

import dev.firesteel.util.Recent
import org.apache.spark.scheduler._
import org.apache.spark.sql.catalyst.analysis.EliminateSubqueryAliases
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan}
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.firesteel.SqlSeams
import org.apache.spark.sql.execution.ui.{SparkListenerSQLExecutionEnd, SparkListenerSQLExecutionStart}

/** The counterpart of [[JobListener]] for SQL queries, each of which may run many jobs. */
private final class QueryListener(ledger: Ledger, frames: Frames, lifecycle: Lifecycle, repeats: Repeats)
    extends SparkListener {
  private final class Query(val caches: Seq[Cache], var site: Option[String]) { var seconds = 0.0 }

  private val running = new Recent[Long, Query](10000)
  private val byStage = new Recent[Int, Query](10000)

  override def onJobStart(event: SparkListenerJobStart): Unit = Harmless("follow a query") {
    def property(key: String) = Option(event.properties).flatMap(all => Option(all.getProperty(key)))
    for (id <- property(SQLExecution.EXECUTION_ID_KEY); query <- Option(running.get(id.toLong))) {
      query.site = property(Origin.SiteKey).orElse(query.site)
      event.stageIds.foreach(byStage.put(_, query))
    }
  }

  override def onStageCompleted(event: SparkListenerStageCompleted): Unit =
    for (query <- Option(byStage.remove(event.stageInfo.stageId)); metrics <- Option(event.stageInfo.taskMetrics)) {
      query.seconds += metrics.executorRunTime / 1e3
    }

  override def onOtherEvent(event: SparkListenerEvent): Unit = Harmless("follow a query") {
    event match {
      case start: SparkListenerSQLExecutionStart =>
        // Its first job may take long to reach a cache, which must not expire meanwhile.
        val planned = Option(SQLExecution.getQueryExecution(start.executionId)).filter(_ => lifecycle.hasTimeout)
        val caches = planned.toList.flatMap(query => scannedIn(query.withCachedData))
        lifecycle.begin(caches)
        running.put(start.executionId, new Query(caches, Origin.siteIn(start.description)))
      case end: SparkListenerSQLExecutionEnd =>
        for (query <- Option(running.remove(end.executionId))) {
          lifecycle.end(query.caches, Seq(Reader(isQuery = true, end.executionId)))
          for ((execution, action) <- SqlSeams.outcomeOf(end)) {
            val plan = execution.withCachedData
            val filled = ledger.caches.filter(_.filler.contains(Reader(isQuery = true, end.executionId)))
            if (query.seconds > 0)
              repeats.observe(PlanSteps.of(plan, action, query.site) ++ filled.flatMap(_.fillSteps), 1, query.seconds)
            repeats.mended(filled.flatMap(_.subject.stepKeys))
            if (action.toLowerCase.endsWith("checkpoint"))
              frames.scannedBy(EliminateSubqueryAliases(plan)).foreach(_.isCheckpointed = true)
          }
        }
      case _ =>
    }
  }

  private def scannedIn(plan: LogicalPlan): Seq[Cache] =
    plan.collectWithSubqueries { case leaf: LeafNode => frames.scannedBy(leaf).toList }.flatten.toList
}
