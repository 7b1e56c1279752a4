package dev.firesteel.plugin

import java.util.Collections

import dev.firesteel.conf.Settings
import dev.firesteel.ffi.NativeLibrary
import dev.firesteel.monitor.ui.{FinalReport, ReportFormats, ReportGauges, ReportPage}
import dev.firesteel.serializer.rows.ShuffleClassIds
import dev.firesteel.store.gate.OrphanSweeper
import dev.firesteel.util.{BestEffort, Log}
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}
import org.apache.spark.serializer.Serializer
import org.apache.spark.storage.memory.firesteel.{CoreInternals, DriverAccess, ResultAccumulator}
import org.apache.spark.ui.firesteel.FiresteelTab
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
    val pool = DriverSetup.prepare(conf)
    Settings.unknownKeys(conf).foreach(Log.warn)
    if (Settings.Ledger(conf)) Installation.checked(CoreInternals.persistedRdds(spark))
    val installed = Installation.in(SparkEnv.get, newSerializer, classIds)
    installation = Some(installed)
    if (PoolPlan.isLocal(conf)) installed.internals.ensurePool(pool.bytes)
    agreeOnPushedShuffles(conf, installed.internals)

    val driver = new DriverAccess(spark)
    sweeper = Some(new OrphanSweeper(spark, driver))
    sweeper.foreach(spark.addSparkListener)
    if (Settings.Ledger(conf)) BestEffort("start its ledger") {
      val started = new DriverServices(spark, driver, installed.serializerContext.fallbacks)
      started.start()
      installed.services = Some(started)
      accumulator = Some(new ResultAccumulator(started.receive))
    }

    announce(conf, pool)
    accumulator.fold(Collections.emptyMap[String, String]) { open =>
      Collections.singletonMap(FiresteelExecutorPlugin.AccumulatorKey, open.id.toString)
    }
  }

  override def registerMetrics(id: String, context: PluginContext): Unit = {
    appId = Some(id)
    for (installed <- installation) {
      installed.installStores()
      installed.publish(context.metricRegistry)
    }
    for (started <- services) {
      BestEffort("publish metrics")(new ReportGauges(started.ledger, started.reports, context.metricRegistry).publish())
      BestEffort("add its tab") {
        FiresteelTab.attach(
          started.spark,
          () => ReportPage.body(started.report()),
          () => new ReportFormats(started.report()).json
        )
      }
    }
  }

  override def receive(message: Any): AnyRef = message match {
    case FiresteelExecutorPlugin.TaskReport(bytes) =>
      services.foreach(_.receive(bytes))
      null
    case _ => sweeper.map(_.receive).foldLeft(classIds.receive)(_.orElse(_))(message)
  }

  override def shutdown(): Unit = {
    accumulator.foreach(_.close())
    sweeper.foreach(_.close())
    for (started <- services) {
      BestEffort("write its last report")(appId.foreach(FinalReport.write(started.spark, _, started.report())))
      started.close()
    }
    for (installed <- installation) {
      installed.services = None
      installed.close()
    }
  }

  private def services = installation.flatMap(_.services)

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
    val version = getClass.getPackage.getImplementationVersion
    Log.warn(s"Firesteel $version is active, with $pool. Library: ${NativeLibrary.load(conf)}")
    for (other <- DriverSetup.otherCacheSerializer(conf) if Settings.DataFrames(conf)) {
      Log.warn(s"Cached DataFrames do not use Firesteel's format, since spark.sql.cache.serializer is $other")
    }
  }
}
