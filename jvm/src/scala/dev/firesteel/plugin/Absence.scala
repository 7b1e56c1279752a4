package dev.firesteel.plugin

import dev.firesteel.conf.Settings
import dev.firesteel.monitor.report.ReportStatus
import dev.firesteel.store.files.FileSources
import dev.firesteel.util.{Lack, Log}
import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerApplicationEnd}

/** An application that has Firesteel's jar, but has started without it. */
private[firesteel] object Absence {
  private val AsPlugin = s"--conf spark.plugins=${DriverSetup.Plugin}"

  private var noticed = new java.lang.ref.WeakReference[SparkContext](null)

  /** None if Firesteel has started with this context, be it only in [[StockMode]]. */
  def causeIn(spark: SparkContext): Option[Lack] =
    if (spark.getConf.get("spark.plugins", "").contains(DriverSetup.Plugin)) None
    else
      Some(replaced(spark).getOrElse {
        Lack("nothing has turned it on", s"Add $AsPlugin before the application starts.")
      })

  /** If the application's code has undone the setting that it was submitted with, this says so, and starts the ledger.
    * Then the report and the calls that release caches still work.
    */
  def notice(spark: SparkContext): Unit = synchronized {
    for (_ <- causeIn(spark); lack <- replaced(spark) if (noticed.get ne spark) && !spark.isStopped) {
      noticed = new java.lang.ref.WeakReference(spark)
      Log.warn(ReportStatus.whileOff(lack))
      StockMode.services = DriverServices.start(spark, None, new FileSources, Some(lack), None)
      for (started <- StockMode.services) {
        started.showTab()
        spark.addSparkListener(new SparkListener {
          override def onApplicationEnd(end: SparkListenerApplicationEnd): Unit = {
            started.close()
            if (StockMode.services.contains(started)) StockMode.services = None
          }
        })
      }
    }
  }

  /** The headline, whatever is running. */
  def statusOf(spark: SparkContext): String = {
    notice(spark)
    DriverServices.current.filter(_.spark eq spark).flatMap(_.report().status).map(_.headline).getOrElse {
      val off = causeIn(spark).orElse(StockMode.cause(spark.getConf).map(StockMode.lackOf))
      off.fold(s"${ReportStatus.whileOn(None)} It counts nothing, since ${Settings.Ledger.key} is off.")(
        ReportStatus.whileOff
      )
    }
  }

  /** spark-submit leaves its settings among the system's properties. */
  private def replaced(spark: SparkContext): Option[Lack] = {
    def wasAsked(key: String, name: String) = sys.props.get(key).exists(_.contains(name))
    val serializer = spark.getConf.get("spark.serializer", "")
    if (wasAsked("spark.plugins", DriverSetup.Plugin))
      Some(Lack("the application's code has replaced spark.plugins", s"Add ${DriverSetup.Plugin} to its list there."))
    else if (wasAsked("spark.serializer", DriverSetup.Serializer))
      Some(
        Lack(
          s"the application's code has set spark.serializer to $serializer",
          s"Add $AsPlugin, which works beside any serializer."
        )
      )
    else None
  }
}
