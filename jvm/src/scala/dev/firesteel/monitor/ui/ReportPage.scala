package dev.firesteel.monitor.ui

import java.time.Instant

import scala.xml.{Elem, Node, NodeSeq, Unparsed}

import dev.firesteel.monitor.findings.Finding
import dev.firesteel.monitor.report.{ReportData, ReportStatus}

/** The report as HTML. Users' text only ever goes into text nodes, which are escaped. */
private[firesteel] object ReportPage {
  private val Layout = """
    .firesteel .figures, .firesteel .charts { display: flex; flex-wrap: wrap; gap: 8px 40px; margin: 0 0 16px; padding: 0 }
    .firesteel .figures li { list-style: none }
    .firesteel .figures span { display: block; font-size: 1.25em }
    .firesteel figure { margin: 0; max-width: 100% }
    .firesteel svg { max-width: 100% }
    .firesteel #headline { font-size: 1.15em; max-width: 70em; margin-bottom: 4px }
    .firesteel #date { opacity: 0.7 }
    .firesteel h4 { margin-top: 16px }
    .firesteel .scrolls { overflow-x: auto }
    .firesteel .figure-cell { text-align: right; white-space: nowrap }
    .firesteel td { overflow-wrap: break-word; max-width: 40em }"""

  /** What Spark's own style sheets give in its UI. */
  private val Tables = """
    .firesteel { font: 14px/1.4 sans-serif }
    .firesteel table { border-collapse: collapse }
    .firesteel td, .firesteel th { border: 1px solid #8884; padding: 3px 8px; text-align: left }"""

  def body(report: ReportData): Seq[Node] = render(report, Layout)

  def fragment(report: ReportData): String = render(report, Layout + Tables).toString

  def standalone(report: ReportData, application: String): String = "<!DOCTYPE html>\n" +
    <html lang="en">
      <head><meta charset="utf-8"/><title>Firesteel: {application}</title></head>
      <body><h2>Firesteel: {application}</h2>{render(report, Layout + Tables)}</body>
    </html>

  private def render(report: ReportData, styles: String): Elem =
    <div class="firesteel">
      {report.status.toList.flatMap(opening)}
      <style>{Unparsed(styles)}</style>
      <ul class="figures" id="totals">
        {
      ReportFields.summary(report).map { case (title, text) =>
        <li><strong>{title}</strong><span>{text}</span></li>
      }
    }
      </ul>
      {section("Findings", findingColumns, report.findings)}
      {section("Caches", ReportFields.ofCaches, report.caches)}
      {if (report.files.isEmpty) NodeSeq.Empty else section("Files", ReportFields.ofFiles, report.files)}
      <div class="charts">{ReportChart.poolUse(report.timeline)}{ReportChart.hitRate(report.timeline)}</div>
      {section("Executors", ReportFields.ofExecutors, report.executors)}
      {
      if (report.released.isEmpty) NodeSeq.Empty
      else section("Released", ReportFields.ofReleased, ReportFields.gathered(report.released))
    }
    </div>

  private def opening(status: ReportStatus): Seq[Node] = Seq(
    <p id="headline">{status.headline}</p>,
    <p id="date">As of {Instant.ofEpochSecond(status.time / 1000).toString.replace("T", " ").replace("Z", " UTC")}</p>
  )

  private def findingColumns = Seq[ReportField[Finding]](
    ReportField("Kind", _.kind),
    ReportField("Name", _.name),
    ReportField("Call site", _.callSite.getOrElse("")),
    ReportField("Evidence", _.message),
    ReportField("What to change", _.fix)
  )

  private def section[R](title: String, columns: Seq[ReportField[R]], rows: Seq[R]): Seq[Node] = {
    val count =
      if (rows.size > ReportFields.MostRows) s"first ${ReportFields.MostRows} of ${rows.size}" else rows.size.toString
    def style(column: ReportField[R]) = column.order.map(_ => scala.xml.Text("figure-cell"))
    def cell(column: ReportField[R], row: R) = {
      val key = column.order.map(figure => scala.xml.Text(java.math.BigDecimal.valueOf(figure(row)).toPlainString))
      <td class={style(column)} sorttable_customkey={key}>{column.text(row)}</td>
    }
    val table =
      <div class="scrolls">
        <table id={title.toLowerCase} class="table table-bordered table-sm table-striped sortable">
          <thead><tr>{columns.map(column => <th class={style(column)}>{column.title}</th>)}</tr></thead>
          <tbody>{rows.take(ReportFields.MostRows).map(row => <tr>{columns.map(cell(_, row))}</tr>)}</tbody>
        </table>
      </div>
    Seq(<h4>{title} ({count})</h4>) ++ Seq(table).filter(_ => rows.nonEmpty)
  }
}
