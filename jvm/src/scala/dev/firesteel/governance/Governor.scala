package dev.firesteel.governance

import java.util.concurrent.TimeUnit.{MILLISECONDS, NANOSECONDS}
import java.util.concurrent.{CountDownLatch, Executors}

import dev.firesteel.bridge.Ranking
import dev.firesteel.conf.Settings
import dev.firesteel.serializer.codec.Fallbacks
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.memory.firesteel.{DriverView, Seams}

/** The driver's side of monitoring: it wires the ledger to Spark, and makes reports. */
private[firesteel] final class Governor private (val spark: SparkContext) {
  private val conf = spark.getConf
  private val driver = new DriverView(spark)
  private val repeats = new Repeats
  private val fallbacks = new FallbackTotals
  private val timeline = new Timeline
  private val background = Executors.newSingleThreadScheduledExecutor { task =>
    val thread = new Thread(task, "firesteel-ledger")
    thread.setDaemon(true)
    thread
  }

  val ledger: Ledger = new Ledger(pinsAll = Settings.Priority(conf).contains(Ranking.Pinned))
  val lifecycle: Lifecycle = new Lifecycle(ledger, Settings.IdleTimeout(conf), background)
  val steps: RddSteps = new RddSteps

  /** Lazy, since an application may have no Spark SQL. */
  lazy val frames: Frames = {
    val made = new Frames(spark, ledger)
    ledger.syncTables = (() => made.sync())
    spark.addSparkListener(new QueryListener(ledger, made, lifecycle, repeats))
    every(2e9.toLong, "release unpersisted DataFrames")(made.releaseRefilled())
    made
  }

  @volatile private var latest: Option[(Snapshot, Long)] = None
  @volatile private var freshUntil = System.nanoTime
  @volatile private var lastNanos = 0L
  @volatile var onSnapshot: Snapshot => Unit = (_ => ())

  def receive(letter: Array[Byte]): Unit = Harmless("read a task's report") {
    val report = TaskReport.parse(letter)
    lifecycle.read(ledger.record(report), report.reader)
    fallbacks.add(report.fallbacks)
  }

  /** Up to date with every action that has returned. */
  def report(checksSources: Boolean = false): Snapshot = {
    settle()
    snapshot(checksSources)
  }

  def settle(): Unit = if (!spark.isStopped) {
    val released = new CountDownLatch(1)
    driver.awaitListeners(Governor.PatienceMillis)
    background.execute(() => released.countDown())
    released.await(Governor.PatienceMillis, MILLISECONDS)
  }

  /** For those who poll. However many blocks there are, it takes under 0.5% of one core. */
  def recent: Snapshot = latest.filter(_ => System.nanoTime < freshUntil).fold(snapshot(checksSources = false))(_._1)

  def inventory: Inventory = {
    val encoded = ledger.caches.filter(_.subject.isEncoded).flatMap(_.rdd).toSet
    new Inventory(driver.executors, encoded)
  }

  def close(): Unit = {
    background.shutdownNow()
    if (Governor.active.contains(this)) Governor.current = None
  }

  private def start(seams: Seams): Unit = {
    seams.watchPersisted(spark)((id, rdd) =>
      Harmless("follow persisted RDDs")(rdd.fold(ledger.unpersisted(id))(persisted))
    )
    spark.addSparkListener(new JobListener(ledger, lifecycle, repeats, steps))
    every(2e9.toLong, "sample the caches") {
      ledger.syncTables()
      if (latest.fold(0L)(_._2) != ledger.version) recent
    }
    for (timeout <- Settings.IdleTimeout(conf)) every(timeout.toNanos / 25, "release idle caches") {
      ledger.syncTables()
      lifecycle.releaseIdle()
    }
  }

  private def persisted(rdd: RDD[_]): Unit =
    ledger.persisted(
      rdd.id,
      new PersistedRdd(rdd, driver, steps),
      Origin.here(spark),
      driver.recordClass(rdd) == DriverView.TableRecord
    )

  private def every(nanos: Long, purpose: String)(work: => Unit): Unit =
    background.scheduleWithFixedDelay(() => if (!spark.isStopped) Harmless(purpose)(work), nanos, nanos, NANOSECONDS)

  private def snapshot(checksSources: Boolean): Snapshot = {
    val start = System.nanoTime
    ledger.syncTables()
    fallbacks.add(Fallbacks.takeNew())
    val (version, held, counts) = (ledger.version, inventory, ledger.totals)
    val caches = ledger.caches.map(cache => cache -> CacheRow.of(cache, held.of(cache)))
    val (rows, executors, general) = (caches.map(_._2), held.executors, new ApplicationFindings(conf))
    repeats.mended(caches.flatMap(_._1.subject.stepKeys))
    val findings = new CacheFindings(conf, executors, checksSources).of(caches) ++ general.shouldCache(repeats) ++
      general.pressure(executors, rows) ++ general.slowClasses(fallbacks) ++ general.deadSettings
    val totals = Totals.of(rows, ledger.releasedCount, counts, executors)
    val samples =
      timeline.add(Sample(System.currentTimeMillis, totals.poolUsedBytes, totals.poolBytes, counts.hits, counts.misses))
    val made = Snapshot(totals, findings, rows.sortBy(-_.savedSeconds), ledger.released.reverse, executors, samples)
    latest = Some(made -> version)
    // The lesser of two, since one may have met a pause or loaded classes.
    val nanos = System.nanoTime - start
    freshUntil = System.nanoTime + math.max(250 * math.min(nanos, lastNanos), 1e9.toLong)
    lastNanos = nanos
    onSnapshot(made)
    made
  }
}

private[firesteel] object Governor {
  private val PatienceMillis = 2000L
  @volatile private var current: Option[Governor] = None

  def active: Option[Governor] = current

  def start(spark: SparkContext, seams: Seams): Governor = {
    val governor = new Governor(spark)
    governor.start(seams)
    current = Some(governor)
    governor
  }

  def of(spark: SparkContext): Governor = active.filter(_.spark eq spark).getOrElse {
    throw new IllegalStateException(
      if (spark.isStopped) "The SparkContext has been stopped"
      else
        "Firesteel's ledger is not running. Set spark.serializer=dev.firesteel.FiresteelSerializer before the " +
          s"application starts, and leave ${Settings.Ledger.key} on."
    )
  }
}
