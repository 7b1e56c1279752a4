package dev.firesteel.monitor.ledger

import java.lang.ref.WeakReference
import java.util.IdentityHashMap

import dev.firesteel.monitor.CallSites
import dev.firesteel.sql.Owners
import dev.firesteel.sql.plan.CachedDataFrame
import dev.firesteel.util.Redaction
import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan}
import org.apache.spark.sql.execution.adaptive.TableCacheQueryStageExec
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.sql.execution.{CacheManager, CachedData, SparkPlan}
import org.apache.spark.sql.{Dataset, SparkSession}

/** Keeps the ledger in step with Spark SQL's cache manager, which posts no events. The ledger's lock guards it.
  *
  * @param automatic lists the automatic caches in the same way
  */
private[firesteel] final class DataFrameTracker(
    spark: SparkContext,
    ledger: Ledger,
    automatic: () => IndexedSeq[CachedData]
) {
  private final class Call(val plan: WeakReference[LogicalPlan], val origin: CacheOrigin)

  @volatile private var managers = List.empty[CacheManager]

  /** The managers' lists as they were last gone through. None while one of their entries is being rebuilt. */
  @volatile private var listed = Option(List.empty[IndexedSeq[CachedData]])
  private var rebuilder: Option[Thread] = None
  private var known = new IdentityHashMap[LogicalPlan, CacheEntry]

  /** What `known` holds, for readers without the lock. */
  @volatile private var current = Map.empty[CachedDataFrame.Identity, (CacheEntry, CachedDataFrame)]

  private var uncached = Vector.empty[CachedDataFrame.Uncached]

  /** The latest calls of `cache()`, newest first. */
  private var calls = List.empty[Call]

  /** Runs on the user's thread, for a query and for `cache()` alike. */
  def planning(session: SparkSession, plan: LogicalPlan): Unit = {
    watch(session)
    refresh()
    if (SqlInternals.isCaching(Thread.currentThread)) noteCall(plan, CacheOrigin.here(spark, Some(Owners.of(session))))
  }

  /** Runs on the thread of the action that makes an automatic cache, and returns its line. */
  def keeping(session: SparkSession, plan: LogicalPlan): Option[String] = {
    val site = CallSites.ofThisThread(spark).orElse(CallSites.in(spark.getLocalProperty("callSite.short")))
    noteCall(plan, CacheOrigin(site, Nil, System.nanoTime, owner = Some(Owners.of(session))))
    site
  }

  def cacheOf(data: Dataset[_]): Option[CacheEntry] = {
    val plan = data.queryExecution.normalized
    watch(data.sparkSession)
    refresh()
    current.values.collectFirst { case (cache, entry) if !entry.isAutomatic && entry.plan.sameResult(plan) => cache }
  }

  /** The cache that a node of a plan scans, if it is such a node. */
  def scannedBy(node: LogicalPlan): Option[CacheEntry] = CachedDataFrame.scannedBy(node).flatMap(current.get).map(_._1)

  /** The caches that a query on this data would read. */
  def readBy(data: Dataset[_]): Seq[CacheEntry] =
    data.queryExecution.withCachedData.collectWithSubqueries { case leaf: LeafNode => scannedBy(leaf) }.flatten.toList

  /** Notes the columns that a physical plan takes from caches. */
  def executing(plan: SparkPlan): Unit = plan.foreach {
    case stage: TableCacheQueryStageExec => executing(stage.plan)
    case scan: InMemoryTableScanExec =>
      for (cache <- scannedBy(scan.relation)) ledger.synchronized {
        val wanted = scan.attributes.map(_.exprId).toSet
        cache.columnsRead ++= scan.relation.output.zip(cache.data.columns).collect {
          case (column, name) if wanted(column.exprId) => name
        }
      }
    case _ =>
  }

  def declined(plan: SparkPlan, obstacle: String): Unit = plan match {
    case scan: InMemoryTableScanExec =>
      for (cache <- scannedBy(scan.relation)) ledger.synchronized(cache.recordObstacle(obstacle))
    case _ =>
  }

  /** Every query passes here, and takes the ledger's lock only if a cache has come, gone or begun to fill. */
  def refresh(): Unit = {
    val isUnchanged = listed.exists(_.corresponds(lists)(_ eq _))
    if (!isUnchanged || ledger.hasUnclaimed) ledger.synchronized(reconcile(lists))
  }

  private def lists = automatic() :: managers.map(SqlInternals.entriesOf)

  private def noteCall(plan: LogicalPlan, origin: CacheOrigin): Unit =
    ledger.synchronized { calls = (new Call(new WeakReference(plan), origin) :: calls).take(16) }

  private def reconcile(now: List[IndexedSeq[CachedData]]): Unit = {
    val before = known
    var isChanged = false
    known = new IdentityHashMap(before.size)
    for (list <- now; entry <- list.reverseIterator.map(new CachedDataFrame(_))) {
      val cache = Option(before.remove(entry.plan)).getOrElse(open(entry))
      if (!current.contains(entry.identity)) {
        if (!entryOf(cache).exists(_.identity == entry.identity)) cache.data = new PersistedDataFrame(entry)
        isChanged = true
      }
      known.put(entry.plan, cache)
      if (cache.rdd.isEmpty) entry.rdd.foreach(ledger.claim(cache, _))
    }
    if (!before.isEmpty) {
      // While Spark rebuilds an entry, it is missing from the list.
      rebuilder = (Thread.currentThread :: rebuilder.toList).find(SqlInternals.isRecaching)
      if (rebuilder.isEmpty) before.values.forEach(ledger.close(_)) else known.putAll(before)
    }
    if (isChanged || !before.isEmpty) {
      val caches = known.values.toArray(Array.empty[CacheEntry])
      val entries = (for (cache <- caches; entry <- entryOf(cache)) yield entry.identity -> (cache -> entry)).toMap
      uncached ++= current.keysIterator.filterNot(entries.contains).map(_.uncached)
      current = entries
    }
    // Spark also holds an entry's lock while it unpersists it, but then has made no RDD.
    if (ledger.hasUnclaimed) uncached.foreach(_.holdIfRefilling())
    listed = Some(now).filter(_ => before.isEmpty || rebuilder.isEmpty)
  }

  /** A query that was planned before `unpersist` persists the DataFrame again, where nobody can unpersist it. Spark
    * leaves that to the collector, which seldom runs while caches are off the heap.
    */
  def releaseRefilled(): Unit = {
    val refilled = ledger.synchronized {
      uncached = uncached.filterNot(_.isGone)
      uncached.foreach(_.holdOnlyIfRefilled())
      uncached.flatMap(_.refilled.toList)
    }
    def isInUse(cache: CacheEntry) =
      cache.runningJobs > 0 || System.nanoTime - cache.lastUse < DataFrameTracker.BetweenJobsNanos
    for (rdd <- refilled if !ledger.cacheOf(rdd.id).exists(isInUse))
      rdd.unpersist(blocking = false)
  }

  private def watch(session: SparkSession): Unit = if (session.sparkContext eq spark) {
    Redaction.follow(session.sessionState.conf)(_.stringRedactionPattern)
    val manager = SqlInternals.managerOf(session)
    if (!managers.contains(manager)) ledger.synchronized { managers = (manager :: managers).distinct }
  }

  private def open(entry: CachedDataFrame): CacheEntry = {
    val call = calls.find(_.plan.get eq entry.plan).orElse(calls.headOption)
    ledger.open(new PersistedDataFrame(entry), call.fold(CacheOrigin(None, Nil, System.nanoTime))(_.origin))
  }

  private def entryOf(cache: CacheEntry) = Some(cache.data).collect { case persisted: PersistedDataFrame =>
    persisted.cached
  }
}

private object DataFrameTracker {
  private val BetweenJobsNanos = 2e9.toLong
}
