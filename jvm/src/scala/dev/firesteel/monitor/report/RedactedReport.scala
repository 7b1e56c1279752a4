package dev.firesteel.monitor.report

import dev.firesteel.monitor.findings.Finding
import dev.firesteel.monitor.ledger.CacheRow
import dev.firesteel.util.Redaction

/** Redacts every text of a report that comes from the user's paths, plans or code. All its forms are made from the result. */
private[report] object RedactedReport {
  def apply(report: ReportData): ReportData = report.copy(
    status = report.status.map(status => status.copy(headline = Redaction(status.headline))),
    findings = report.findings.map(ofFinding),
    caches = report.caches.map(ofCache),
    files = report.files.map(row => row.copy(name = Redaction(row.name), notKept = row.notKept.map(Redaction(_)))),
    released = report.released.map(ofCache)
  )

  private def ofCache(row: CacheRow) =
    row.copy(name = Redaction(row.name), callSite = row.callSite.map(Redaction(_)), evictedBy = ofCounts(row.evictedBy))

  private def ofFinding(finding: Finding) = finding.copy(
    name = Redaction(finding.name),
    callSite = finding.callSite.map(Redaction(_)),
    message = Redaction(finding.message),
    evidence = finding.evidence.map { case (key, value) => key -> ofEvidence(value) }
  )

  private def ofEvidence(value: Any): Any = value match {
    case text: String => Redaction(text)
    case items: Seq[_] => items.map(ofEvidence)
    case counts: Map[_, _] => ofCounts(counts.collect { case (name: String, count: Number) => name -> count.longValue })
    case figure => figure
  }

  /** Names that differ only in what is hidden become one. */
  private def ofCounts(counts: Map[String, Long]) =
    counts.groupBy { case (name, _) => Redaction(name) }.map { case (name, alike) => name -> alike.values.sum }
}
