package dev.firesteel.monitor.ui

import com.codahale.metrics.{Gauge, MetricRegistry}
import dev.firesteel.monitor.findings.FindingKind
import dev.firesteel.monitor.ledger.{CacheRow, Ledger}
import dev.firesteel.monitor.report.{ReportBuilder, ReportData}

/** The ledger in Spark's metrics system. */
private[firesteel] final class ReportGauges(ledger: Ledger, reports: ReportBuilder, registry: MetricRegistry) {
  private val NamedCaches = 100
  private val OfCache = Map[String, Seq[CacheRow] => Double](
    "hits" -> (_.map(_.hits).sum.toDouble),
    "misses" -> (_.map(_.misses).sum.toDouble),
    "evictions" -> (_.map(_.evictions).sum.toDouble),
    "memoryBytes" -> (_.map(_.memoryBytes).sum.toDouble),
    "diskBytes" -> (_.map(_.diskBytes).sum.toDouble),
    "savedSeconds" -> (_.map(_.savedSeconds).sum)
  )

  /** The rows behind the gauges of each named cache. */
  @volatile private var named = Map.empty[String, Seq[CacheRow]]

  def publish(): Unit = {
    gauge("total.hits")(ledger.totals.hits)
    gauge("total.misses")(ledger.totals.misses)
    gauge("total.hitRate")(ledger.totals.hitRate)
    gauge("total.recomputes")(ledger.totals.recomputes)
    gauge("total.evictions")(ledger.totals.evictions)
    gauge("total.savedSeconds")(ledger.totals.savedSeconds)
    gauge("total.caches")(reports.recent.totals.caches)
    gauge("total.memoryBytes")(reports.recent.totals.memoryBytes)
    gauge("total.diskBytes")(reports.recent.totals.diskBytes)
    gauge("total.poolUsedBytes")(reports.recent.totals.poolUsedBytes)
    gauge("total.poolBytes")(reports.recent.totals.poolBytes)
    for (kind <- FindingKind.polled) gauge(s"findings.$kind")(reports.recent.findings.count(_.kind == kind))
    reports.onEachReport(updateNamed)
  }

  private def updateNamed(report: ReportData): Unit = synchronized {
    val (before, hasName) = (named.keySet, ledger.caches.filter(_.givenName.nonEmpty).map(_.id).toSet)
    val all = report.caches.filter(row => hasName(row.id)).groupBy(_.name.take(64).replaceAll("[^A-Za-z0-9]", "_"))
    named = all.toList.sortBy(-_._2.map(_.bytes).sum).take(NamedCaches).toMap
    for (name <- before.diff(named.keySet); figure <- OfCache.keys) registry.remove(s"cache.$name.$figure")
    for (name <- named.keySet.diff(before); (figure, read) <- OfCache) gauge(s"cache.$name.$figure")(read(rowsOf(name)))
  }

  private def rowsOf(name: String) = {
    reports.recent
    named.getOrElse(name, Nil)
  }

  private def gauge[T](name: String)(read: => T) = registry.register(name, (() => read): Gauge[T])
}
