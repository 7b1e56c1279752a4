package dev.firesteel.monitor.ledger

import dev.firesteel.util.StorageLevels

/** One cache at one moment. In snake case, the names of its fields are public: see docs/monitoring.md. */
private[firesteel] final case class CacheRow(
    id: Long,
    name: String,
    kind: String,
    callSite: Option[String],
    level: String,
    cachedPartitions: Int,
    partitions: Option[Int],
    memoryBytes: Long,
    nativeBytes: Long,
    diskBytes: Long,
    rawBytes: Long,
    hits: Long,
    misses: Long,
    hitRate: Double,
    recomputes: Long,
    evictions: Long,
    evictedBy: Map[String, Long],
    idleSeconds: Double,
    buildSeconds: Double,
    savedSeconds: Double,
    owner: Option[String],
    library: Option[String]
) {
  def bytes: Long = memoryBytes + diskBytes
}

private[firesteel] object CacheRow {
  def of(cache: CacheEntry, held: CacheFootprint): CacheRow = {
    val (counts, rawBytes) = (cache.counts, math.round(cache.rawBytesPerPartition * held.partitions))
    CacheRow(
      cache.id,
      cache.name,
      if (cache.data.isAutomatic) "automatic" else if (cache.data.isDataFrame) "dataframe" else "rdd",
      cache.origin.site,
      StorageLevels.nameOf(cache.data.level),
      held.partitions,
      cache.partitions,
      held.memoryBytes,
      held.nativeBytes,
      held.diskBytes,
      if (rawBytes > 0) rawBytes else held.memoryBytes + held.diskBytes,
      counts.hits,
      counts.misses,
      counts.hitRate,
      counts.recomputes,
      counts.evictions,
      cache.evictedBy,
      if (cache.runningJobs > 0) 0 else (System.nanoTime - cache.lastUse) / 1e9,
      counts.buildNanos / 1e9,
      counts.savedSeconds,
      cache.owner,
      cache.origin.library
    )
  }
}
