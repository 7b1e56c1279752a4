package dev.firesteel.monitor.ui

import com.codahale.metrics.{Gauge, MetricRegistry}
import dev.firesteel.monitor.findings.FindingKind
import dev.firesteel.monitor.ledger.{CacheRow, Ledger}
import dev.firesteel.monitor.report.ReportBuilder
import dev.firesteel.store.files.SourceRow

/** The ledger in Spark's metrics system. */
private[firesteel] final class ReportGauges(ledger: Ledger, reports: ReportBuilder, registry: MetricRegistry) {
  private val MostNames = 100
  private val OfCache = Map[String, Seq[CacheRow] => Double](
    "hits" -> (_.map(_.hits).sum.toDouble),
    "misses" -> (_.map(_.misses).sum.toDouble),
    "evictions" -> (_.map(_.evictions).sum.toDouble),
    "memoryBytes" -> (_.map(_.memoryBytes).sum.toDouble),
    "diskBytes" -> (_.map(_.diskBytes).sum.toDouble),
    "savedSeconds" -> (_.map(_.savedSeconds).sum)
  )

  private val OfFiles = Map[String, Seq[SourceRow] => Double](
    "bytes" -> (_.map(_.bytes).sum.toDouble),
    "hits" -> (_.map(_.hits).sum.toDouble),
    "misses" -> (_.map(_.misses).sum.toDouble),
    "savedSeconds" -> (_.map(_.savedSeconds).sum)
  )
  private val caches = new ByName("cache", OfCache)
  private val sources = new ByName("files.source", OfFiles)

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
    for ((figure, read) <- OfFiles) gauge(s"files.total.$figure")(read(reports.recent.files))
    for (kind <- FindingKind.polled)
      gauge(s"findings.$kind")(reports.recent.findings.count(found => found.kind == kind && !found.wasReleased()))
    reports.onEachReport { report =>
      val hasName = ledger.caches.filter(_.givenName.nonEmpty).map(_.id).toSet
      caches.update(report.caches.filter(row => hasName(row.id)))(_.name.take(64), _.bytes)
      sources.update(report.files)(_.name.takeRight(64), _.bytes)
    }
  }

  /** Gauges for each of the largest rows, which come and go with them. */
  private final class ByName[R](prefix: String, figures: Map[String, Seq[R] => Double]) {
    @volatile private var named = Map.empty[String, Seq[R]]

    def update(rows: Seq[R])(nameOf: R => String, bytesOf: R => Long): Unit = synchronized {
      val (before, all) = (named.keySet, rows.groupBy(nameOf(_).replaceAll("[^A-Za-z0-9]", "_")))
      named = all.toList.sortBy(-_._2.map(bytesOf).sum).take(MostNames).toMap
      for (name <- before.diff(named.keySet); figure <- figures.keys) registry.remove(s"$prefix.$name.$figure")
      for (name <- named.keySet.diff(before); (figure, read) <- figures)
        gauge(s"$prefix.$name.$figure")(read(rowsOf(name)))
    }

    private def rowsOf(name: String) = {
      reports.recent
      named.getOrElse(name, Nil)
    }
  }

  private def gauge[T](name: String)(read: => T) = registry.register(name, (() => read): Gauge[T])
}
