package dev.firesteel.monitor.ui

import dev.firesteel.monitor.report.{Json, ReportData}
import org.apache.spark.annotation.Private
import org.apache.spark.scheduler.SparkListenerEvent
import org.apache.spark.storage.memory.firesteel.DriverAccess

/** A report in the event log. Logs hold this class's name, so it must never change. A reader that lacks it skips the event. */
@Private final case class ReportEvent(json: String) extends SparkListenerEvent

/** Keeps the event log's report recent, for applications that are running or get killed. */
private[firesteel] final class ReportEvents(driver: DriverAccess) {
  private val start = System.nanoTime
  private var due = start
  private var logged: Option[Any] = None

  /** Only when something has changed, and ever more seldom: a log gains at most 1 kB a second. */
  def offer(report: => ReportData): Unit = if (driver.eventLog.nonEmpty && System.nanoTime - due >= 0) {
    val now = report
    val state = (now.totals, now.findings.map(_.kind), now.caches.map(_.name), now.files)
    if (!logged.contains(state)) {
      val event = eventOf(now)
      driver.post(event)
      logged = Some(state)
      due = System.nanoTime + math.max(event.json.length * 1000000L, (System.nanoTime - start) / 100)
    }
  }

  /** Spark has stopped its listeners by now, but has not closed the log. */
  def finish(report: ReportData): Unit = driver.eventLog.foreach(_.onOtherEvent(eventOf(report)))

  private def eventOf(report: ReportData) = {
    val most = ReportFields.MostRows
    val shown = report.copy(
      findings = report.findings.take(most),
      caches = report.caches.take(most),
      executors = report.executors.take(most)
    )
    ReportEvent(Json.mapper.writeValueAsString(shown))
  }
}
