package dev.firesteel

import java.util.{List => JList, Map => JMap}

import dev.firesteel.monitor.report.{Json, ReportData}
import dev.firesteel.monitor.ui.ReportFormats

/** What each cache earns, at one moment. docs/monitoring.md lists the keys. `toString` is a table. */
final class Report private[firesteel] (data: ReportData) {
  private[this] val forms = new ReportFormats(data)

  def status: JMap[String, AnyRef] = plain(data.status)
  def caches: JList[JMap[String, AnyRef]] = plain(data.caches)
  def files: JList[JMap[String, AnyRef]] = plain(data.files)
  def findings: JList[JMap[String, AnyRef]] = plain(data.findings)
  def totals: JMap[String, AnyRef] = plain(data.totals)

  def toJson: String = forms.json

  /** A fragment with its own styles, which loads nothing. */
  def toHtml: String = forms.html

  override def toString: String = forms.text

  private def plain[T](part: AnyRef): T = Json.toJava(part).asInstanceOf[T]
}
