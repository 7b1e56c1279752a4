package dev.firesteel.plugin

import scala.util.Try

import com.fasterxml.jackson.annotation.JsonIgnore
import com.fasterxml.jackson.databind.DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES
import dev.firesteel.monitor.report.{Json, ReportData}
import dev.firesteel.monitor.ui.{ReportEvent, ReportPage}
import dev.firesteel.util.BestEffort
import org.apache.spark.SparkConf
import org.apache.spark.annotation.Private
import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent}
import org.apache.spark.storage.memory.firesteel.SparkTypes.{AppHistoryServerPlugin, ElementTrackingStore, SparkUI}
import org.apache.spark.ui.firesteel.FiresteelTab
import org.apache.spark.util.kvstore.KVIndex

/** Gives the History Server a tab with the last report in an application's event log. It needs no native library. */
@Private final class HistoryPlugin extends AppHistoryServerPlugin {
  override def createListeners(conf: SparkConf, store: ElementTrackingStore): Seq[SparkListener] = Seq(
    new SparkListener {
      override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
        case ReportEvent(json) => store.write(new StoredReport(json))
        case _ =>
      }
    }
  )

  override def setupUI(ui: SparkUI): Unit = BestEffort("add its tab") {
    for (stored <- Try(ui.store.store.read(classOf[StoredReport], StoredReport.Key))) {
      def report = Json.mapper
        .readerFor(classOf[ReportData])
        .without(FAIL_ON_UNKNOWN_PROPERTIES)
        .readValue[ReportData](stored.json)
      FiresteelTab.attach(ui, () => ReportPage.body(report), () => stored.json)
    }
  }
}

/** As the server keeps it, in memory or on its disk. */
@Private final class StoredReport(val json: String) {
  @JsonIgnore @KVIndex def key: String = StoredReport.Key
}

private[plugin] object StoredReport {
  val Key = "last"
}
