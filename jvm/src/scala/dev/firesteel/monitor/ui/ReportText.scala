package dev.firesteel.monitor.ui

import dev.firesteel.monitor.findings.Finding
import dev.firesteel.monitor.report.ReportData
import dev.firesteel.util.HumanFormat.{oneLine, plural}
import org.apache.commons.lang3.StringUtils

/** The report for a terminal or a log. */
private[firesteel] object ReportText {
  private val Shown =
    ReportFields.ofCaches.filterNot(column => Set("Raw", "Hit rate", "Recomputes", "Build")(column.title))

  def report(report: ReportData): String =
    Seq(
      opening(report),
      table(Shown, report.caches),
      table(ReportFields.ofFiles, report.files),
      findings(report, ReportFields.MostRows)
    )
      .filter(_.nonEmpty)
      .map(_.mkString("\n"))
      .mkString("\n\n")

  def summary(report: ReportData): String = (opening(report) ++ findings(report, 10)).mkString("\n")

  private def opening(report: ReportData) = report.status.map(_.headline).toList :+
    ReportFields.summary(report).map { case (title, text) => s"$title: $text." }.mkString(" ")

  private def table[R](columns: Seq[ReportField[R]], rows: Seq[R]): Seq[String] =
    if (rows.isEmpty) Nil
    else
      columns
        .map { column =>
          val cells = column.title +: rows.take(ReportFields.MostRows).map { row =>
            // The last column may be a reason, which must be read whole.
            if (column eq columns.last) oneLine(column.text(row)) else shortened(oneLine(column.text(row)))
          }
          val width = cells.map(_.length).max
          cells.map(cell =>
            if (column.order.isEmpty) StringUtils.rightPad(cell, width) else StringUtils.leftPad(cell, width)
          )
        }
        .transpose
        .map(cells => StringUtils.stripEnd(cells.mkString("  "), " "))

  /** A path says most at its end. */
  private def shortened(text: String) =
    StringUtils.abbreviate(text, if (text.matches("\\w+:/.*")) text.length else 0, 48)

  private def findings(report: ReportData, most: Int): Seq[String] =
    if (report.findings.isEmpty) Seq("No findings.")
    else s"${plural(report.findings.size.toLong, "finding")}:" +: report.findings.take(most).map(line)

  private def line(finding: Finding) =
    oneLine(
      s"- ${finding.kind}: ${finding.name}${finding.callSite.fold("")(" at " + _)}. ${finding.message} ${finding.fix}"
    )
}
