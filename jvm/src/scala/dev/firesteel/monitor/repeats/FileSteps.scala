package dev.firesteel.monitor.repeats

import dev.firesteel.sql.Owners
import dev.firesteel.sql.files.{Delta, HadoopScan, SourceFormat}
import dev.firesteel.store.files.FolderPlace
import dev.firesteel.util.LineageStep
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.{FileSourceScanExec, LimitExec, QueryExecution}

/** Lists the files that a query has scanned while the file cache was off, each with its share of all their bytes. */
private[monitor] object FileSteps extends AdaptiveSparkPlanHelper {
  def of(query: QueryExecution, site: Option[String]): Seq[(LineageStep, Double)] = {
    val isOn = FolderPlace.in(query.sparkSession.sessionState.conf.getConfString(_, null)).nonEmpty
    if (isOn || query.logical.isStreaming || query.executedPlan.isInstanceOf[LimitExec]) Nil
    else {
      val scans = collectWithSubqueries(query.executedPlan) {
        case scan: FileSourceScanExec if !Delta.isLog(scan.relation) && scan.metrics("numOutputRows").value > 0 => scan
      }
      def bytesOf(scan: FileSourceScanExec) = scan.metrics("filesSize").value
      val steps = scans.filter(scan => SourceFormat.of(scan.relation.fileFormat).nonEmpty).map { scan =>
        // Their count and size tell one choice of a table's partitions from another.
        val roots = scan.relation.location.rootPaths
        val key = s"${roots.hashCode} ${scan.metrics("numFiles").value} ${bytesOf(scan)}"
        val owner = Some(Owners.of(query.sparkSession))
        LineageStep(key, None, HadoopScan.nameOf(scan), site, owner, roots.take(1).map(_.toString).toSet) ->
          bytesOf(scan).toDouble / math.max(scans.map(bytesOf).sum, 1L)
      }
      steps.toList.distinct
    }
  }
}
