package dev.firesteel.monitor.ui

import java.nio.charset.StandardCharsets.UTF_8

import dev.firesteel.conf.Settings
import dev.firesteel.monitor.report.ReportData
import dev.firesteel.util.{Log, Redaction}
import org.apache.hadoop.fs.{LocalFileSystem, Path}
import org.apache.spark.SparkContext

/** What is left of the ledger when the application ends. */
private[firesteel] object FinalReport {
  def write(spark: SparkContext, appId: String, report: ReportData): Unit = {
    // A warning, since the shells and PySpark show nothing less.
    if (report.totals.caches + report.totals.released + report.findings.size + report.files.size > 0)
      Log.warn(ReportText.summary(report))
    for (directory <- Settings.ReportDirectory(spark.getConf).map(new Path(_))) {
      val files = directory.getFileSystem(spark.hadoopConfiguration) match {
        case local: LocalFileSystem => local.getRaw
        case other => other
      }
      for (
        (suffix, text) <- Seq(
          "json" -> new ReportFormats(report).json,
          "html" -> ReportPage.standalone(report, Redaction(spark.appName))
        )
      ) {
        val out = files.create(new Path(directory, s"firesteel-$appId.$suffix"))
        try out.write(text.getBytes(UTF_8))
        finally out.close()
      }
      Log.info(s"Saved the report in $directory")
    }
  }
}
