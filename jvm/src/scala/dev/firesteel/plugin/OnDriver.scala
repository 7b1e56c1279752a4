package dev.firesteel.plugin

import java.util.Collections

import dev.firesteel.Report
import dev.firesteel.bridge.NativeLibrary
import dev.firesteel.conf.Settings
import dev.firesteel.governance.{Governor, Harmless, Metrics}
import dev.firesteel.serializer.row.ClassRegistry
import dev.firesteel.ui.{FinalReport, Page}
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}
import org.apache.spark.storage.memory.firesteel.{Executors, Inbox}
import org.apache.spark.ui.firesteel.Tab
import org.apache.spark.{SparkContext, SparkEnv}
import org.slf4j.LoggerFactory

private[firesteel] final class OnDriver extends DriverPlugin {
  private val log = LoggerFactory.getLogger("dev.firesteel.Firesteel")
  private val classes = new ClassRegistry.OnDriver
  private var installation: Option[Installation] = None
  private var inbox: Option[Inbox] = None
  private var appId: Option[String] = None
  @volatile private var governor: Option[Governor] = None
  @volatile private var answer: PartialFunction[Any, AnyRef] = classes.receive

  override def init(spark: SparkContext, context: PluginContext): java.util.Map[String, String] = {
    val conf = context.conf
    val pool = DriverSetup.prepare(conf)
    Settings.unknownKeys(conf).foreach(log.warn)
    val installed = Installation.in(SparkEnv.get)
    installation = Some(installed)
    if (PoolPlan.isLocal(conf)) installed.seams.ensurePool(pool.bytes)
    // Part of Spark decided this before the plugin started. If the rest decided otherwise, the context would stop.
    if (conf.getBoolean(OnDriver.PushKey, false) && !installed.seams.tracksPushedShuffles) {
      conf.set(OnDriver.PushKey, "false")
      log.warn("Push-based shuffle is off, as Spark decided for the serializer and the cluster that it started with")
    }
    ClassRegistry.active = Some(classes)
    val executors = new Executors(spark)
    spark.addSparkListener(executors)
    answer = classes.receive.orElse(executors.receive)
    if (Settings.Ledger(conf)) Harmless("start its ledger") {
      governor = Some(Governor.start(spark, installed.seams))
      inbox = governor.map(started => installed.seams.mail.openInbox(started.receive))
    }

    val version = getClass.getPackage.getImplementationVersion
    // The shells and PySpark show only warnings, and their users too must see that it took effect.
    log.warn(s"Firesteel $version is active, with $pool. Library: ${NativeLibrary.load(conf)}")
    for (other <- DriverSetup.otherCacheSerializer(conf) if Settings.DataFrames(conf)) {
      log.warn(s"Cached DataFrames do not use Firesteel's format, since spark.sql.cache.serializer is $other")
    }
    inbox.fold(Collections.emptyMap[String, String])(open =>
      Collections.singletonMap(OnExecutor.InboxKey, open.id.toString)
    )
  }

  override def registerMetrics(id: String, context: PluginContext): Unit = {
    appId = Some(id)
    for (installed <- installation) {
      installed.installStores()
      installed.publish(context.metricRegistry)
    }
    for (started <- governor) {
      Harmless("publish metrics")(Metrics.publish(started, context.metricRegistry))
      Harmless("add its tab")(
        Tab.attach(started.spark, () => Page.body(started.report()), () => new Report(started.report()).toJson)
      )
    }
  }

  override def receive(message: Any): AnyRef = message match {
    case OnExecutor.Report(letter) =>
      governor.foreach(_.receive(letter))
      null
    case _ => answer(message)
  }

  override def shutdown(): Unit = {
    if (ClassRegistry.active.contains(classes)) ClassRegistry.active = None
    inbox.foreach(_.close())
    for (started <- governor) {
      Harmless("write its last report")(appId.foreach(FinalReport.write(started.spark, _, started.report())))
      started.close()
    }
    installation.foreach(_.close())
  }
}

private object OnDriver {
  private val PushKey = "spark.shuffle.push.enabled"
}
