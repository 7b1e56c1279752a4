package dev.firesteel.monitor.ledger

import dev.firesteel.lifecycle.CacheReleaser
import dev.firesteel.monitor.CallSites
import org.apache.spark.SparkContext

/** Where and when a cache was asked for, and the `releasing` blocks that were open. */
private[firesteel] final case class CacheOrigin(site: Option[String], blocks: Seq[String], nanoTime: Long)

private[firesteel] object CacheOrigin {
  def here(spark: SparkContext): CacheOrigin =
    CacheOrigin(CallSites.ofThisThread(spark), CacheReleaser.openBlocks(spark), System.nanoTime)
}
