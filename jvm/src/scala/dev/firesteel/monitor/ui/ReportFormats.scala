package dev.firesteel.monitor.ui

import dev.firesteel.monitor.report.{Json, ReportData}

/** One report in each form that users can ask for. */
private[firesteel] final class ReportFormats(report: ReportData) {
  def json: String = Json.mapper.writeValueAsString(report)
  def text: String = ReportText.report(report)
  def html: String = ReportPage.fragment(report)

  /** The three in one JSON object, which the Python package takes in one call. */
  def all: String = Json.mapper.writeValueAsString(Map("json" -> json, "text" -> text, "html" -> html))
}
