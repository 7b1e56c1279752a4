package dev.firesteel.monitor.ledger

import scala.collection.concurrent.TrieMap
import scala.collection.immutable.SortedMap
import scala.collection.mutable

import dev.firesteel.conf.Settings
import dev.firesteel.lifecycle.{CacheDirectory, ManagedCache, ReaderId}
import dev.firesteel.monitor.executor.{BlockRequestMetrics, TaskCacheMetrics}
import dev.firesteel.util.LruMap

/** The driver's account of every cache.
  *
  * Its lock guards changes. Spark calls in with its own locks held, so nothing under this one may take them. A report
  * reads without it.
  *
  * @param isMetered whether tasks report their reads. If not, it knows only which jobs have caches in them.
  */
private[firesteel] final class Ledger(pinsAll: Boolean, val isMetered: Boolean) extends CacheDirectory {
  private val byRdd = mutable.LongMap.empty[CacheEntry]

  /** The RDDs of cached DataFrames, until it is known whose they are. */
  @volatile private var unclaimed = Map.empty[Int, (PersistedData, CacheOrigin)]
  @volatile private var live = SortedMap.empty[Long, CacheEntry]
  @volatile private var history = Vector.empty[CacheRow]
  @volatile private var closed = 0L
  @volatile private var departed = Vector.empty[CacheEntry]
  @volatile private var total = LedgerTotals()
  @volatile private var changes = 0L
  @volatile private var refresh: () => Unit = (() => ())
  private val uses = new LruMap[ReaderId, Map[CacheEntry, QueryUse]](1000)
  private var opened = 0L

  /** Each executor's own figure for its pool. */
  val pools: mutable.Map[String, Long] = TrieMap.empty

  override def caches: Vector[CacheEntry] = live.values.filterNot(_.origin.isOfTableFormat).toVector
  override def isLive(cache: ManagedCache): Boolean = live.contains(cache.id)
  override def refreshDataFrames(): Unit = refresh()

  def released: Vector[CacheRow] = history
  def releasedCount: Long = closed
  def totals: CacheCounts = total.all
  def parts: LedgerTotals = total
  def hasUnclaimed: Boolean = unclaimed.nonEmpty

  /** Grows with every change. */
  def version: Long = changes

  /** Called once the application uses Spark SQL. */
  def followDataFrames(refresh: () => Unit): Unit = this.refresh = refresh

  def open(data: PersistedData, origin: CacheOrigin): CacheEntry = synchronized {
    opened += 1
    changes += 1
    val cache = new CacheEntry(opened, origin, data)
    cache.isPinned = pinsAll
    live += cache.id -> cache
    cache
  }

  def close(cache: CacheEntry): Unit = synchronized {
    if (isLive(cache)) {
      live -= cache.id
      changes += 1
      detach(cache)
      if (cache.isDataFrame) cache.data = new ReleasedDataFrame(cache.data)
      if (!cache.origin.isOfTableFormat) {
        closed += 1
        cache.releasedAt = Some(System.nanoTime)
        history = (history :+ CacheRow.of(cache, CacheFootprint.Empty)).takeRight(Ledger.HistoryLength)
        if (cache.counts.misses > 0 && departed.size < Ledger.MostDeparted) departed :+= cache
      }
    }
  }

  /** The released caches that no report has looked into for the last time. */
  def lately: Vector[CacheEntry] = departed

  def forgetOldest(count: Int): Unit = if (count > 0) synchronized { departed = departed.drop(count) }

  /** A query that read one of our caches has ended. */
  def countQuery(ranInside: Boolean): Unit = synchronized {
    changes += 1
    total = total.copy(queries = total.queries + 1, nativeQueries = total.nativeQueries + (if (ranInside) 1 else 0))
  }

  def persisted(rdd: Int, data: PersistedData, origin: CacheOrigin, isOfDataFrame: Boolean): Unit = synchronized {
    if (isOfDataFrame) {
      unclaimed += rdd -> (data -> origin)
      refresh()
    } else if (!byRdd.contains(rdd.toLong)) attach(open(data, origin), rdd)
  }

  def unpersisted(rdd: Int): Unit = synchronized {
    unclaimed -= rdd
    for (cache <- byRdd.get(rdd.toLong)) {
      detach(cache)
      if (cache.data.isDataFrame) refresh() else close(cache)
    }
  }

  def claim(cache: CacheEntry, rdd: Int): Unit = synchronized {
    if (takeUnclaimed(rdd).nonEmpty) attach(cache, rdd)
  }

  def cacheOf(rdd: Int): Option[CacheEntry] = synchronized {
    if (unclaimed.contains(rdd)) refresh()
    // An old query has filled it again, after its DataFrame was unpersisted.
    for ((data, origin) <- takeUnclaimed(rdd)) attach(open(data, origin), rdd)
    byRdd.get(rdd.toLong)
  }

  /** Returns the caches that the task asked for. */
  def record(task: TaskCacheMetrics): Seq[CacheEntry] = synchronized {
    changes += 1
    for (eviction <- task.evictions) {
      val victim = cacheOf(eviction.victim)
      def nameOf(cause: CacheEntry) =
        if (cause.owner.isEmpty || victim.exists(_.owner.forall(cause.owner.contains))) cause.name
        else "another session's cache"
      victim.foreach(_.recordEviction(eviction.cause.fold("execution")(cacheOf(_).fold("a released cache")(nameOf))))
      total = total.plus(victim, CacheCounts(evictions = 1))
    }
    task.requests.flatMap { request =>
      val cache = cacheOf(request.rdd)
      val added = cache.fold(if (request.isMiss) CacheCounts(misses = 1) else CacheCounts(hits = 1))(
        _.record(request, task.reader)
      )
      total = total.plus(cache, added)
      for (found <- cache) {
        if (task.reader.isQuery && found.isDataFrame) noteUse(task.reader, found, request, added)
        task.priority.foreach(priority => found.isPinned = priority == Settings.Pinned)
        if (request.isMiss) found.data.remember()
      }
      cache
    }
  }

  /** What a query that has ended did with each cached DataFrame. */
  def takeUses(query: ReaderId): Map[CacheEntry, QueryUse] = synchronized(
    Option(uses.remove(query)).getOrElse(Map.empty)
  )

  /** The cache may have been released since. */
  def correct(cache: CacheEntry, by: CacheCounts): Unit = synchronized {
    changes += 1
    cache.counts += by
    total = total.plus(Some(cache), by)
    history = history.map(row => if (row.id == cache.id) row.copy(savedSeconds = cache.counts.savedSeconds) else row)
  }

  private def noteUse(query: ReaderId, cache: CacheEntry, request: BlockRequestMetrics, added: CacheCounts): Unit = {
    val all = uses.getOrDefault(query, Map.empty)
    val use = all.getOrElse(cache, QueryUse(cache.data))
    val computeNanos = if (request.buildNanos > 0) request.buildNanos - request.writeNanos else 0
    val sum = QueryUse(
      cache.data,
      use.partitions + added.hits + added.misses,
      use.creditedNanos + added.avoidedNanos,
      use.computeNanos + computeNanos
    )
    uses.put(query, all.updated(cache, sum))
  }

  private def takeUnclaimed(rdd: Int) = {
    val found = unclaimed.get(rdd)
    unclaimed -= rdd
    found
  }

  private def attach(cache: CacheEntry, rdd: Int): Unit = {
    detach(cache)
    cache.rdd = Some(rdd)
    cache.restart()
    byRdd(rdd.toLong) = cache
  }

  private def detach(cache: CacheEntry): Unit = {
    cache.rdd.foreach(byRdd -= _.toLong)
    cache.rdd = None
  }
}

private object Ledger {
  private val HistoryLength = 100
  private val MostDeparted = 1000
}
