package dev.firesteel.monitor.report

import com.fasterxml.jackson.databind.{DeserializationFeature, ObjectMapper, PropertyNamingStrategies}
import com.fasterxml.jackson.module.scala.DefaultScalaModule
import dev.firesteel.monitor.findings.{Dialect, Finding, FindingKind}
import dev.firesteel.monitor.ledger.{CacheCounts, CacheRow, ExecutorRow}
import dev.firesteel.store.files.SourceRow
import dev.firesteel.util.Viewer

/** The report's data. In snake case, the names of all these fields are public: see docs/monitoring.md.
  *
  * @param status is missing only from the event log of an earlier release
  */
private[firesteel] final case class ReportData(
    status: Option[ReportStatus],
    totals: ReportTotals,
    findings: Seq[Finding],
    caches: Seq[CacheRow],
    files: Seq[SourceRow],
    released: Seq[CacheRow],
    executors: Seq[ExecutorRow],
    timeline: Seq[TimelineSample]
) {

  /** With the rows of no other session. The figures for the whole application stay. */
  def shownTo(viewer: Viewer, dialect: Dialect): ReportData = copy(
    findings = findings.filter(found => FindingKind.OfSettings(found.kind) || viewer.owns(found.owner)).map(dialect(_)),
    caches = caches.filter(row => viewer.owns(row.owner)),
    files = files.filter(_.readers.exists(reader => viewer.owns(Some(reader)))),
    released = released.filter(row => viewer.owns(row.owner))
  )
}

private[firesteel] object Json {
  lazy val mapper: ObjectMapper =
    new ObjectMapper().registerModule(DefaultScalaModule).setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)

  private lazy val plain = new ObjectMapper().enable(DeserializationFeature.USE_LONG_FOR_INTS)

  /** As Java's maps and lists, with every whole number a `Long`. */
  def toJava(value: AnyRef): AnyRef = plain.readValue(mapper.writeValueAsBytes(value), classOf[AnyRef])
}

private[firesteel] final case class ReportTotals(
    caches: Int,
    released: Long,
    hits: Long,
    misses: Long,
    hitRate: Double,
    recomputes: Long,
    evictions: Long,
    memoryBytes: Long,
    diskBytes: Long,
    poolUsedBytes: Long,
    poolBytes: Long,
    savedSeconds: Double
)

private[firesteel] object ReportTotals {
  def of(caches: Seq[CacheRow], released: Long, counts: CacheCounts, executors: Seq[ExecutorRow]): ReportTotals =
    ReportTotals(
      caches.size,
      released,
      counts.hits,
      counts.misses,
      counts.hitRate,
      counts.recomputes,
      counts.evictions,
      caches.map(_.memoryBytes).sum,
      caches.map(_.diskBytes).sum,
      executors.map(_.poolUsedBytes).sum,
      executors.map(_.poolBytes).sum,
      counts.savedSeconds
    )
}

/** `time` is in milliseconds since 1970. Hits and misses are the totals so far. */
private[firesteel] final case class TimelineSample(
    time: Long,
    poolUsedBytes: Long,
    poolBytes: Long,
    hits: Long,
    misses: Long
)
