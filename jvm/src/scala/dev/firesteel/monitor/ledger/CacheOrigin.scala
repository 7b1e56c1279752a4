package dev.firesteel.monitor.ledger

import dev.firesteel.lifecycle.CacheReleaser
import dev.firesteel.monitor.CallSites
import org.apache.spark.SparkContext

/** Where and when a cache was asked for, and the `releasing` scopes that were open. */
private[firesteel] final case class CacheOrigin(site: Option[String], releasingIds: Seq[String], nanoTime: Long)

private[firesteel] object CacheOrigin {
  def here(spark: SparkContext): CacheOrigin =
    CacheOrigin(CallSites.ofThisThread(spark), CacheReleaser.openReleasingIds(spark), System.nanoTime)
}
