package dev.firesteel.monitor.ledger

import dev.firesteel.lifecycle.ReaderId
import dev.firesteel.monitor.savings.{CacheRead, FillProfile, StageTime}
import dev.firesteel.sql.plan.CachedDataFrame
import dev.firesteel.util.LruMap
import org.apache.spark.sql.execution.SparkPlan

/** What one query has done with one cached DataFrame.
  *
  * @param data as it was then, since the cache may be released before the query is settled
  * @param creditedNanos what its hits have been credited with so far, as if each had needed a whole partition
  */
private[firesteel] final case class QueryUse(
    data: PersistedData,
    partitions: Long = 0,
    creditedNanos: Long = 0,
    computeNanos: Long = 0
)

/** Once a query has ended, puts what it would have cost without its caches in the place of that first credit. */
private[firesteel] final class QuerySavings(ledger: Ledger) {

  /** By a scan's metric. A plan that is run again keeps its shuffles, and would have kept those below the cache. */
  private val ranBefore = new LruMap[Long, Boolean](10000)

  def settle(query: ReaderId, plans: Seq[SparkPlan], stages: Seq[StageTime]): Unit = {
    val uses = for {
      (cache, use) <- ledger.takeUses(query).toList
      data <- Some(use.data).collect { case persisted: PersistedDataFrame => persisted }
    } yield (cache, data, use)
    val filled = uses.collect { case (_, data, use) if use.computeNanos > 0 => data.cached.physicalPlan }
    lazy val reads =
      (plans ++ filled).flatMap(CacheRead.in(_)).groupBy(_.scan.metrics("numOutputRows").id).map(_._2.head).toList
    for ((cache, data, use) <- uses) {
      val table = data.cached
      val now = if (use.computeNanos > 0) Some(FillProfile(table.physicalPlan, stages)) else None
      // A query that fills the rest of a cache finds its shuffles done.
      data.profile =
        (now ++ data.profile).reduceOption((one, other) => if (one.upstreamNanos >= other.upstreamNanos) one else other)
      val own = reads.filter(read => CachedDataFrame.scannedBy(read.scan.relation).contains(table.identity))
      for (profile <- data.profile if own.nonEmpty) {
        val (last, earlier) =
          own.map(profile.uncachedNanos(_, cache.nanosPerPartition * use.partitions.toDouble / own.size)).unzip
        val isRerun = own.map(read => ranBefore.put(read.scan.metrics("numOutputRows").id, true)).forall(identity)
        // Spark runs an exchange once for all the scans of a query.
        val avoided = last.sum + (if (isRerun) 0 else earlier.max) - use.creditedNanos.toDouble
        val cost = use.computeNanos.toDouble + now.fold(0.0)(_.upstreamNanos)
        ledger.correct(cache, CacheCounts(costNanos = cost.toLong, avoidedNanos = avoided.toLong))
      }
    }
  }
}
