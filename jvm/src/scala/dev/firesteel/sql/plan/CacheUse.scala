package dev.firesteel.sql.plan

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper

/** What a query that has run did with our caches. */
private[firesteel] object CacheUse extends AdaptiveSparkPlanHelper {
  def reads(plan: SparkPlan): Boolean = collectWithSubqueries(plan) { case CachedTable(table) => table }.nonEmpty

  /** Whether it did more there than to decode rows. */
  def runsInside(plan: SparkPlan): Boolean =
    collectWithSubqueries(plan) { case scan: NativeScanExec => scan.pipeline.stages }.exists(_.nonEmpty)
}
