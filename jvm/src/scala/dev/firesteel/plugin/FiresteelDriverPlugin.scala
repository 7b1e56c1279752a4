package dev.firesteel.plugin

import java.util.Collections

import dev.firesteel.conf.{Overhead, Settings}
import dev.firesteel.ffi.NativeLibrary
import dev.firesteel.monitor.ui.{FinalReport, ReportGauges}
import dev.firesteel.serializer.rows.ShuffleClassIds
import dev.firesteel.store.files.{FileCacheDriver, FileSources}
import dev.firesteel.store.gate.OrphanSweeper
import dev.firesteel.util.{BestEffort, Log, Redaction, Release}
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}
import org.apache.spark.serializer.Serializer
import org.apache.spark.storage.memory.firesteel.{CoreInternals, DriverAccess, ResultAccumulator}
import org.apache.spark.{SparkConf, SparkContext, SparkEnv}

/** Starts Firesteel on the driver, answers its executors, and stops it. */
private[firesteel] final class FiresteelDriverPlugin(newSerializer: SparkConf => Serializer) extends DriverPlugin {
  private val classIds = new ShuffleClassIds.OnDriver
  private var accumulator: Option[ResultAccumulator] = None
  private var appId: Option[String] = None
  @volatile private var installation: Option[Installation] = None
  @volatile private var sweeper: Option[OrphanSweeper] = None

  override def init(spark: SparkContext, context: PluginContext): java.util.Map[String, String] = {
    val conf = context.conf
    Redaction.start(conf)
    val prepared = DriverSetup.prepare(conf)
    Settings.unknownKeys(conf).foreach(Log.warn)
    if (Settings.Ledger(conf)) Installation.checked(CoreInternals.persistedRdds(spark))
    prepared match {
      case Right(pool) => install(spark, conf, pool)
      case Left(cause) =>
        Log.warn(s"Firesteel is off, and Spark's own caches and serializer are in use. $cause")
        StockMode.services = DriverServices.start(spark, None, new FileSources, Some(StockMode.lackOf(cause)), None)
    }
    accumulator.fold(Collections.emptyMap[String, String]) { open =>
      Collections.singletonMap(FiresteelExecutorPlugin.AccumulatorKey, open.id.toString)
    }
  }

  private def install(spark: SparkContext, conf: SparkConf, pool: PoolPlan): Unit = {
    val installed = Installation.in(SparkEnv.get, newSerializer, classIds)
    installation = Some(installed)
    if (Overhead.isLocal(conf)) installed.internals.ensurePool(pool.bytes)
    agreeOnPushedShuffles(conf, installed.internals)

    sweeper = Some(new OrphanSweeper(spark, new DriverAccess(spark)))
    sweeper.foreach(spark.addSparkListener)
    val files = new FileCacheDriver(spark)
    installed.files = Some(files)
    spark.addSparkListener(files.hosts)
    installed.services =
      DriverServices.start(spark, Some(installed.serializerContext.fallbacks), files.sources, None, pool.lackIn(conf))
    accumulator = installed.services.map(started => new ResultAccumulator(started.receive))
    announce(conf, pool)
  }

  override def registerMetrics(id: String, context: PluginContext): Unit = {
    appId = Some(id)
    for (installed <- installation) {
      installed.installStores()
      installed.publish(context.metricRegistry)
    }
    files.foreach(_.start())
    for (started <- services) {
      BestEffort("publish metrics")(new ReportGauges(started.ledger, started.reports, context.metricRegistry).publish())
      started.showTab()
    }
  }

  override def receive(message: Any): AnyRef = message match {
    case FiresteelExecutorPlugin.TaskReport(bytes) =>
      services.foreach(_.receive(bytes))
      null
    case FiresteelExecutorPlugin.PoolSize((executor, bytes)) =>
      services.foreach(_.ledger.pools(executor) = bytes)
      None
    case _ => (sweeper.map(_.receive) ++ files.map(_.hosts.receive)).foldLeft(classIds.receive)(_.orElse(_))(message)
  }

  override def shutdown(): Unit = {
    accumulator.foreach(_.close())
    sweeper.foreach(_.close())
    files.foreach(_.close())
    for (started <- services) {
      lazy val last = started.report()
      BestEffort("log its report")(started.events.finish(last))
      BestEffort("write its last report")(appId.foreach(FinalReport.write(started.spark, _, last)))
      started.close()
    }
    StockMode.services = None
    for (installed <- installation) {
      installed.services = None
      installed.close()
    }
  }

  private def files = installation.flatMap(_.files)
  private def services = installation.fold(StockMode.services)(_.services)

  /** Part of Spark decided this before the plugin started. If the rest decided otherwise, the context would stop. */
  private def agreeOnPushedShuffles(conf: SparkConf, internals: CoreInternals): Unit = {
    val key = "spark.shuffle.push.enabled"
    if (conf.getBoolean(key, false) && !internals.tracksPushedShuffles) {
      conf.set(key, "false")
      Log.warn("Push-based shuffle is off, as Spark decided for the serializer and the cluster that it started with")
    }
  }

  /** As warnings, since the shells and PySpark show nothing less, and their users too must see that it took effect. */
  private def announce(conf: SparkConf, pool: PoolPlan): Unit = {
    val fix = pool.lackIn(conf).filter(_ => pool.bytes == 0).fold("")(_.fix + " ")
    Log.warn(s"Firesteel ${Release.Version} is active, with $pool. ${fix}Library: ${NativeLibrary.load(conf)}")
    for (other <- DriverSetup.otherCacheSerializer(conf) if Settings.DataFrames(conf)) {
      Log.warn(s"Cached DataFrames do not use Firesteel's format, since spark.sql.cache.serializer is $other")
    }
  }
}
