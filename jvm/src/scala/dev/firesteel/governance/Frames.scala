package dev.firesteel.governance

import java.lang.ref.WeakReference
import java.util.IdentityHashMap

import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.adaptive.TableCacheQueryStageExec
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.firesteel.{CachedFrame, SqlSeams}
import org.apache.spark.sql.execution.{CacheManager, SparkPlan}
import org.apache.spark.sql.{Dataset, SparkSession}

/** Keeps the ledger in step with Spark SQL's cache manager, which posts no events. The ledger's lock guards it. */
private[firesteel] final class Frames(spark: SparkContext, ledger: Ledger) {
  private final class Call(val plan: WeakReference[LogicalPlan], val origin: Origin, val steps: Seq[Step])

  private var managers = List.empty[CacheManager]
  private var rebuilder: Option[Thread] = None
  private var known = new IdentityHashMap[LogicalPlan, Cache]

  /** What `known` holds, for readers without the lock. */
  @volatile private var current = Map.empty[CachedFrame.Identity, (Cache, CachedFrame)]

  private var retired = Vector.empty[CachedFrame.Retired]

  /** The latest calls of `cache()`, newest first. */
  private var calls = List.empty[Call]

  def planning(session: SparkSession, plan: LogicalPlan): Unit = {
    watch(session)
    sync()
    if (isWithin("cacheQuery", Thread.currentThread)) {
      val (origin, cached) = (Origin.here(spark), current.values.map(pair => PlanSteps.keyOf(pair._2.plan)).toSet)
      val call = new Call(new WeakReference(plan), origin, PlanSteps.toFill(plan, cached, origin.site))
      ledger.synchronized { calls = (call :: calls).take(16) }
    }
  }

  def cacheOf(data: Dataset[_]): Option[Cache] = {
    val plan = data.queryExecution.normalized
    watch(data.sparkSession)
    sync()
    current.values.collectFirst { case (cache, frame) if frame.plan.sameResult(plan) => cache }
  }

  /** The cache that a node of a plan scans, if it is such a node. */
  def scannedBy(node: LogicalPlan): Option[Cache] = SqlSeams.identityOf(node).flatMap(current.get).map(_._1)

  /** Notes the columns that a physical plan takes from caches. */
  def executing(plan: SparkPlan): Unit = plan.foreach {
    case stage: TableCacheQueryStageExec => executing(stage.plan)
    case scan: InMemoryTableScanExec =>
      for (cache <- scannedBy(scan.relation)) ledger.synchronized {
        val wanted = scan.attributes.map(_.exprId).toSet
        cache.columnsRead ++= scan.relation.output.zip(cache.subject.columns).collect {
          case (column, name) if wanted(column.exprId) => name
        }
      }
    case _ =>
  }

  def sync(): Unit = ledger.synchronized {
    val before = known
    var isChanged = false
    known = new IdentityHashMap(before.size)
    for (manager <- managers; frame <- SqlSeams.framesOf(manager)) {
      val cache = Option(before.remove(frame.plan)).getOrElse(open(frame))
      if (!current.contains(frame.identity)) {
        if (!frameOf(cache).exists(_.identity == frame.identity)) cache.subject = new PersistedFrame(frame)
        isChanged = true
      }
      known.put(frame.plan, cache)
      if (cache.rdd.isEmpty) frame.rdd.foreach(ledger.claim(cache, _))
    }
    if (!before.isEmpty) {
      // While Spark rebuilds an entry, it is missing from the list.
      rebuilder = (Thread.currentThread :: rebuilder.toList).find(isWithin("recacheByCondition", _))
      if (rebuilder.isEmpty) before.values.forEach(ledger.close(_)) else known.putAll(before)
    }
    if (isChanged || !before.isEmpty) {
      val caches = known.values.toArray(Array.empty[Cache])
      val now = (for (cache <- caches; frame <- frameOf(cache)) yield frame.identity -> (cache -> frame)).toMap
      retired ++= current.keysIterator.filterNot(now.contains).map(_.retired)
      current = now
    }
  }

  /** A query that was planned before `unpersist` persists the DataFrame again, where nobody can unpersist it. Spark
    * leaves that to the collector, which seldom runs while caches are off the heap.
    */
  def releaseRefilled(): Unit = {
    val refilled = ledger.synchronized {
      retired = retired.filterNot(_.isGone)
      retired.flatMap(_.refilled.toList)
    }
    def isInUse(cache: Cache) = cache.jobs > 0 || System.nanoTime - cache.lastUse < Frames.BetweenJobsNanos
    for (rdd <- refilled if !ledger.synchronized(ledger.cacheOf(rdd.id).exists(isInUse)))
      rdd.unpersist(blocking = false)
  }

  private def isWithin(method: String, thread: Thread) =
    thread.getStackTrace.exists(call =>
      call.getClassName == classOf[CacheManager].getName && call.getMethodName.startsWith(method)
    )

  private def watch(session: SparkSession): Unit = if (session.sparkContext eq spark) {
    val manager = SqlSeams.managerOf(session)
    ledger.synchronized(if (!managers.contains(manager)) managers ::= manager)
  }

  private def open(frame: CachedFrame): Cache = {
    val call = calls.find(_.plan.get eq frame.plan).orElse(calls.headOption)
    val cache = ledger.open(new PersistedFrame(frame), call.fold(Origin(None, Nil, System.nanoTime))(_.origin))
    cache.fillSteps = call.toList.flatMap(_.steps)
    cache
  }

  private def frameOf(cache: Cache) = Some(cache.subject).collect { case persisted: PersistedFrame => persisted.frame }
}

private object Frames {
  private val BetweenJobsNanos = 2e9.toLong
}
