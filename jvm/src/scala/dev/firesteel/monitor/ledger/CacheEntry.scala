package dev.firesteel.monitor.ledger

import scala.collection.mutable

import dev.firesteel.lifecycle.{ManagedCache, ReaderId}
import dev.firesteel.monitor.executor.BlockRequestMetrics

/** Times are task time, summed over executors. `avoidedNanos` is the computing that hits made needless. */
private[firesteel] final case class CacheCounts(
    hits: Long = 0,
    misses: Long = 0,
    recomputes: Long = 0,
    evictions: Long = 0,
    buildNanos: Long = 0,
    costNanos: Long = 0,
    avoidedNanos: Long = 0
) {
  def +(more: CacheCounts): CacheCounts = CacheCounts(
    hits + more.hits,
    misses + more.misses,
    recomputes + more.recomputes,
    evictions + more.evictions,
    buildNanos + more.buildNanos,
    costNanos + more.costNanos,
    avoidedNanos + more.avoidedNanos
  )

  def hitRate: Double = hits.toDouble / math.max(hits + misses, 1).toDouble
  def savedSeconds: Double = (avoidedNanos - costNanos) / 1e9
}

/** One cache in the ledger, whose lock guards every change. Reports read it without that lock. */
private[firesteel] final class CacheEntry(val id: Long, val origin: CacheOrigin, first: PersistedData)
    extends ManagedCache {
  @volatile var data: PersistedData = first
  @volatile var rdd: Option[Int] = None
  @volatile var counts: CacheCounts = CacheCounts()
  @volatile var evictedBy: Map[String, Long] = Map.empty
  @volatile var partitions: Option[Int] = None
  @volatile var lastUse: Long = origin.nanoTime
  @volatile var firstFillMillis: Option[Long] = None

  /** Who last computed a partition for the first time. */
  @volatile var filler: Option[ReaderId] = None

  @volatile var isPinned: Boolean = false
  @volatile var isCheckpointed: Boolean = false
  @volatile var columnsRead: Set[String] = Set.empty

  /** How many queries each thing has kept out of the native scan. */
  @volatile var obstacles: Map[String, Int] = Map.empty

  /** A view that queries have read it as. */
  @volatile var viewName: Option[String] = None

  /** By `System.nanoTime`. */
  @volatile var releasedAt: Option[Long] = None

  /** What its partitions took when they were first stored. It is still known once they are gone. */
  @volatile var stored: CacheFootprint = CacheFootprint.Empty
  private val sized = mutable.BitSet.empty

  private val computed = mutable.BitSet.empty
  @volatile private var builds = 0L
  @volatile private var computeNanos = 0L
  @volatile private var rawBytes = 0L

  /** Partitions that a query has filled but not yet scanned, and that query once its scan has begun. */
  private val unread = mutable.BitSet.empty
  private var scanner: Option[ReaderId] = None

  override def givenName: Option[String] = scopeName.orElse(data.givenName)
  override def name: String =
    givenName.orElse(origin.variable).orElse(viewName).getOrElse(origin.library.fold("")(_ + ": ") + data.description)
  override def aliases: Seq[String] = Seq(numberedName) ++ Some(data.plainDescription).filter(_ => givenName.isEmpty)
  override def isDataFrame: Boolean = data.isDataFrame
  override def isLocalCheckpoint: Boolean = data.isLocalCheckpoint
  override def releasingIds: Seq[String] = origin.releasingIds
  override def owner: Option[String] = origin.owner
  override def release(): Unit = data.release()

  /** For a report in which others have its name. */
  def numberedName: String = s"$name #$id"

  def nanosPerPartition: Double = computeNanos.toDouble / math.max(builds, 1).toDouble
  def rawBytesPerPartition: Double = rawBytes.toDouble / math.max(builds, 1).toDouble

  /** Spark has thrown the partitions away on purpose, as it does when a table is refreshed. */
  def restart(): Unit = {
    computed.clear()
    unread.clear()
    firstFillMillis = None
  }

  /** Returns what the request adds to the counts. */
  def record(request: BlockRequestMetrics, reader: ReaderId): CacheCounts = {
    lastUse = System.nanoTime
    val added =
      if (request.isMiss) miss(request, reader)
      else if (request.isProbe || isReadBack(request, reader)) CacheCounts()
      else hit
    val total = added.copy(costNanos = request.readNanos + request.writeNanos)
    counts += total
    total
  }

  def recordBlock(partition: Int, memoryBytes: Long, diskBytes: Long): Unit = if (sized.add(partition))
    stored = CacheFootprint(sized.size, stored.memoryBytes + memoryBytes, 0, stored.diskBytes + diskBytes)

  def recordEviction(cause: String): Unit = {
    val key = if (evictedBy.size < CacheEntry.NamedCauses || evictedBy.contains(cause)) cause else "other caches"
    evictedBy += key -> (evictedBy.getOrElse(key, 0L) + 1)
    counts += CacheCounts(evictions = 1)
  }

  def recordObstacle(what: String): Unit =
    if (obstacles.size < CacheEntry.NamedCauses || obstacles.contains(what))
      obstacles += what -> (obstacles.getOrElse(what, 0) + 1)

  private def hit = CacheCounts(hits = 1, avoidedNanos = nanosPerPartition.toLong)

  private def miss(request: BlockRequestMetrics, reader: ReaderId): CacheCounts = {
    val isRecompute = computed(request.partition)
    if (!isRecompute) filler = Some(reader)
    if (request.isDelivered) computed += request.partition
    if (request.buildNanos > 0) {
      builds += 1
      computeNanos += request.buildNanos - request.writeNanos
      rawBytes += request.rawBytes
      firstFillMillis = firstFillMillis.orElse(Some(System.currentTimeMillis - request.buildNanos / 1000000))
    }
    if (request.isProbe && scanner.nonEmpty) forgetUnread()
    unread(request.partition) = request.isProbe
    CacheCounts(misses = 1, recomputes = if (isRecompute) 1 else 0, buildNanos = request.buildNanos)
  }

  private def isReadBack(request: BlockRequestMetrics, reader: ReaderId): Boolean = {
    if (scanner.exists(_ != reader)) forgetUnread()
    val found = unread.remove(request.partition)
    if (found) scanner = Some(reader)
    found
  }

  private def forgetUnread(): Unit = {
    unread.clear()
    scanner = None
  }
}

private object CacheEntry {
  private val NamedCauses = 8
}
