package dev.firesteel.monitor.report

import dev.firesteel.monitor.findings.{ApplicationFindings, CacheFindings, Finding, ReleasedFindings}
import dev.firesteel.monitor.ledger.{BlockInventory, CacheRow, FallbackTotals, Ledger}
import dev.firesteel.sql.auto.PlanRecord
import dev.firesteel.store.files.FileSources
import dev.firesteel.util.{Lack, Redaction, RepeatCounter}
import org.apache.spark.SparkConf

/** Makes reports. It takes the ledger's lock only for a moment, when a cached DataFrame has come or gone.
  *
  * @param off why Firesteel is off, if it is
  * @param noPool why the executors have no pool, should they have none that the user has not chosen
  */
private[firesteel] final class ReportBuilder(
    conf: SparkConf,
    ledger: Ledger,
    repeats: RepeatCounter,
    fileScans: RepeatCounter,
    plans: PlanRecord,
    fallbacks: FallbackTotals,
    sources: FileSources,
    inventory: () => BlockInventory,
    off: Option[Lack],
    noPool: Option[Lack]
) {
  private final class Built(val report: ReportData, val version: Long, val nanos: Long, val freshUntil: Long)

  private val timeline = new Timeline
  private val past = new ReleasedFindings(ledger)
  @volatile private var latest: Option[Built] = None
  @volatile private var subscriber: ReportData => Unit = (_ => ())

  def onEachReport(subscriber: ReportData => Unit): Unit = this.subscriber = subscriber

  /** For those who poll. However many blocks there are, it takes under 0.5% of one core. */
  def recent: ReportData = latest.filter(System.nanoTime < _.freshUntil).fold(build(checkSources = false))(_.report)

  /** Keeps the timeline and the gauges moving while nobody asks for a report. */
  def sampleIfChanged(): Unit = {
    ledger.refreshDataFrames()
    if (latest.fold(0L)(_.version) != ledger.version || ledger.lately.nonEmpty) recent
  }

  def build(checkSources: Boolean): ReportData = {
    val start = System.nanoTime
    ledger.refreshDataFrames()
    val version = ledger.version
    Redaction.refresh()
    val report = RedactedReport(assemble(checkSources))
    val nanos = System.nanoTime - start
    // The lesser of two, since one may have met a pause or loaded classes.
    val cost = math.min(nanos, latest.fold(0L)(_.nanos))
    latest = Some(new Built(report, version, nanos, System.nanoTime + math.max(250 * cost, 1e9.toLong)))
    subscriber(report)
    report
  }

  private def assemble(checkSources: Boolean): ReportData = {
    val (held, counts) = (inventory(), ledger.totals)
    val measured = ledger.caches.map(cache => cache -> CacheRow.of(cache, held.of(cache)))
    val namesakes = measured.groupBy(_._2.name)
    val caches = measured.map { case (cache, row) =>
      cache -> (if (cache.givenName.isEmpty && namesakes(row.name).size > 1) row.copy(name = cache.numberedName)
                else row)
    }
    val (rows, executors, general) = (caches.map(_._2), held.executors, new ApplicationFindings(conf))
    val cachedKeys = caches.flatMap(_._1.data.stepKeys)
    repeats.markCached(cachedKeys)
    plans.markCached(cachedKeys)
    val rules = new CacheFindings(conf, executors, checkSources)
    val ofCaches = rules.of(caches.filter(_ => ledger.isMetered))
    val lack = noPool.filter(_ => executors.nonEmpty && executors.forall(_.poolBytes == 0))
    val findings = ofCaches.map(_._2) ++ past.beside(ofCaches, caches, rules) ++
      general.repeated(repeats, plans, fileScans) ++ general.pressure(executors, rows) ++
      general.slowClasses(fallbacks) ++ general.deadSettings ++ lack.map(general.noPool(_, rows))
    val totals = ReportTotals.of(rows, ledger.releasedCount, counts, executors)
    val now =
      TimelineSample(System.currentTimeMillis, totals.poolUsedBytes, totals.poolBytes, counts.hits, counts.misses)
    ReportData(
      Some(ReportStatus.of(off, lack, ledger.parts, rows, sources)),
      totals,
      Finding.largestFirst(findings, rows),
      rows.sortBy(row => (row.library.nonEmpty, -row.savedSeconds)),
      sources.rows,
      ledger.released.reverse,
      executors,
      timeline.add(now)
    )
  }
}
