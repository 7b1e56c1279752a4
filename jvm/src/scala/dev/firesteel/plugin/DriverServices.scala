package dev.firesteel.plugin

import scala.concurrent.duration._

import dev.firesteel.advisor.Advisor
import dev.firesteel.conf.Settings
import dev.firesteel.lifecycle.{CacheLookup, CacheReleaser, ManagedCache, ManagedData, ManagedDataset, ManagedRdd}
import dev.firesteel.monitor.executor.TaskCacheMetrics
import dev.firesteel.monitor.ledger.{
  BlockInventory,
  CacheEntry,
  CacheOrigin,
  DataFrameTracker,
  FallbackTotals,
  JobListener,
  Ledger,
  PersistWatcher,
  PersistedRdd,
  QueryListener
}
import dev.firesteel.monitor.repeats.RddSteps
import dev.firesteel.monitor.report.{ReportBuilder, ReportData, ReportStatus}
import dev.firesteel.monitor.ui.{ReportEvents, ReportFormats, ReportPage}
import dev.firesteel.serializer.core.FallbackCounts
import dev.firesteel.sql.Owners
import dev.firesteel.sql.auto.{AutomaticCaches, ClientSessions, KeptResults, PlanRecord, Surroundings}
import dev.firesteel.store.BlockFormat
import dev.firesteel.store.files.FileSources
import dev.firesteel.util.{BackgroundThread, BestEffort, Lack, RepeatCounter, Viewer}
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.{Dataset, SparkSession}
import org.apache.spark.storage.memory.firesteel.{CoreInternals, DriverAccess}
import org.apache.spark.ui.firesteel.FiresteelTab

/** Builds the driver's ledger, its reports and the release of caches, and connects them to Spark.
  *
  * @param ownFallbacks none in [[StockMode]], where no task reports what it does with caches
  * @param off and `noPool` are as in [[ReportBuilder]]
  */
private[firesteel] final class DriverServices private (
    val spark: SparkContext,
    driver: DriverAccess,
    ownFallbacks: Option[FallbackCounts],
    sources: FileSources,
    off: Option[Lack],
    noPool: Option[Lack]
) {
  import DriverServices._

  private val conf = spark.getConf
  private val background = new BackgroundThread("firesteel-ledger")

  /** It may wait long for a store. */
  private val sweeper = new BackgroundThread("firesteel-automatic")
  private val repeats = new RepeatCounter
  private val fileScans = new RepeatCounter
  private val plans = new PlanRecord(Settings.MinTime(conf).toMillis / 1e3)
  private val fallbacks = new FallbackTotals(ownFallbacks.getOrElse(new FallbackCounts))

  val rddSteps: RddSteps = new RddSteps
  val ledger: Ledger =
    new Ledger(pinsAll = Settings.Priority(conf).contains(Settings.Pinned), isMetered = ownFallbacks.nonEmpty)
  val releaser: CacheReleaser = new CacheReleaser(ledger, Settings.IdleTimeout(conf), background)
  val reports: ReportBuilder =
    new ReportBuilder(conf, ledger, repeats, fileScans, plans, fallbacks, sources, () => inventory, off, noPool)

  val events: ReportEvents = new ReportEvents(driver)

  /** Lazy, since an application may have no Spark SQL. */
  lazy val dataFrames: DataFrameTracker = {
    val tracker = new DataFrameTracker(spark, ledger, () => kept.listed)
    ledger.followDataFrames(() => tracker.refresh())
    spark.addSparkListener(new QueryListener(ledger, tracker, releaser, plans, fileScans))
    spark.addSparkListener(clients)
    every(SamplingPeriod, "release unpersisted DataFrames")(tracker.releaseRefilled())
    tracker
  }

  /** None in [[StockMode]]. */
  lazy val automatic: Option[AutomaticCaches] = ownFallbacks.map { _ =>
    sweeper.every(KeptResults.SweepPeriod, "drop automatic caches")(if (!spark.isStopped) kept.sweep())
    new AutomaticCaches(plans, kept, clients, surroundings)
  }

  private lazy val kept = new KeptResults(plans)
  private lazy val clients = new ClientSessions(spark, kept)

  lazy val remoteCalls: RemoteCalls = new RemoteCalls(
    this,
    { ending =>
      awaitEvents()
      clients.atEnd(() => background.run("release a client's caches")(ending()))
    }
  )

  def showTab(): Unit = BestEffort("add its tab") {
    for (ui <- FiresteelTab.uiOf(spark))
      FiresteelTab.attach(ui, () => ReportPage.body(report()), () => new ReportFormats(report()).json)
  }

  private def start(): Unit = {
    PersistWatcher.install(driver) { (id, rdd) =>
      BestEffort("follow persisted RDDs")(rdd.fold(ledger.unpersisted(id))(persisted))
    }
    spark.addSparkListener(new JobListener(ledger, releaser, repeats, rddSteps))
    every(SamplingPeriod, "sample the caches")(reports.sampleIfChanged())
    every(SamplingPeriod, "log its report")(events.offer(reports.recent))
    for (timeout <- Settings.IdleTimeout(conf)) every(timeout / 25, "release idle caches")(releaser.releaseIdle())
  }

  /** Takes a task's `TaskCacheMetrics`, on the scheduler's thread. */
  def receive(bytes: Array[Byte]): Unit = BestEffort("read a task's report") {
    val metrics = TaskCacheMetrics.parse(bytes)
    releaser.read(ledger.record(metrics), metrics.reader)
    fallbacks.add(metrics.fallbacks)
  }

  /** Up to date with every action that has returned. */
  def report(checkSources: Boolean = false): ReportData = {
    awaitEvents()
    reports.build(checkSources)
  }

  /** Gives the listeners, and the releases that they start, a moment to catch up with the jobs that have ended. */
  def awaitEvents(): Unit = if (!spark.isStopped) {
    driver.awaitListeners(Patience.toMillis)
    background.await(Patience)
  }

  def manage[T](rdd: RDD[T]): ManagedData[RDD[T]] =
    new ManagedRdd(rdd, releaser, lookup(ledger.cacheOf(rdd.id), Viewer.Application, Nil))

  def manage[T](data: Dataset[T]): ManagedData[Dataset[T]] = {
    val viewer = Viewer(Some(Owners.of(data.sparkSession)), isRemote = true)
    new ManagedDataset[T](data, releaser, lookup(dataFrames.cacheOf(data), viewer, dataFrames.readBy(data)), manage(_))
  }

  def advisor: Advisor = new Advisor(
    spark,
    isNative = ledger.isMetered,
    isCached = dataFrames.cacheOf(_).nonEmpty,
    freeBytes = () => inventory.executors.map(_.freeBytes).sum,
    awaitEvents = () => awaitEvents()
  )

  def close(): Unit = Seq(background, sweeper).foreach(_.close())

  private def inventory = BlockInventory.fetch(spark, driver, ledger)

  private def surroundings = new Surroundings {
    override def awaitEvents(): Unit = driver.awaitListeners(Patience.toMillis)
    override def hasPool: Boolean = inventory.executors.forall(_.poolBytes > 0)
    override def diskBytes: Long = inventory.executors.map(_.heapBytes).sum * DiskPerHeap
    override def keeping(session: SparkSession, plan: LogicalPlan): Option[String] = dataFrames.keeping(session, plan)
  }

  private def lookup(cache: => Option[CacheEntry], asker: Viewer, read: => Seq[CacheEntry]) = new CacheLookup {
    override def viewer: Viewer = asker
    override def inputs: Seq[ManagedCache] = read
    override def find(): Option[ManagedCache] = cache
    override def isFull: Boolean = cache.filter(_.counts.misses > 0).exists { found =>
      awaitEvents()
      found.partitions.contains(inventory.of(found).partitions)
    }
  }

  private def persisted(rdd: RDD[_]): Unit = {
    val isOfDataFrame = CoreInternals.recordClass(rdd) == BlockFormat.CachedBatchClass
    ledger.persisted(rdd.id, new PersistedRdd(rdd, rddSteps), CacheOrigin.here(spark, owner = None), isOfDataFrame)
  }

  private def every(period: FiniteDuration, purpose: String)(work: => Unit): Unit =
    background.every(period, purpose)(if (!spark.isStopped) work)
}

private[firesteel] object DriverServices {
  private val SamplingPeriod = 2.seconds
  private val Patience = 2.seconds

  /** Spark does not know the size of its disks. This is of decoded bytes, which are about four times the stored ones. */
  private final val DiskPerHeap = 4

  /** For the SQL rules and the public calls, which Spark or the user starts. */
  def current: Option[DriverServices] = Installation.current.fold(StockMode.services)(_.services)

  /** None if the ledger is turned off, or cannot start. */
  def start(
      spark: SparkContext,
      fallbacks: Option[FallbackCounts],
      sources: FileSources,
      off: Option[Lack],
      noPool: Option[Lack]
  ): Option[DriverServices] = {
    var running: Option[DriverServices] = None
    if (Settings.Ledger(spark.getConf)) BestEffort("start its ledger") {
      val started = new DriverServices(spark, new DriverAccess(spark), fallbacks, sources, off, noPool)
      started.start()
      running = Some(started)
    }
    running
  }

  def of(spark: SparkContext): DriverServices = {
    def running = current.filter(_.spark eq spark)
    running.orElse { Absence.notice(spark); running }.getOrElse {
      throw new IllegalStateException(
        if (spark.isStopped) "The SparkContext has been stopped"
        else
          Absence
            .causeIn(spark)
            .fold(s"Firesteel's ledger is not running. Leave ${Settings.Ledger.key} on.")(ReportStatus.whileOff)
      )
    }
  }
}
