package dev.firesteel.sql.plan

import dev.firesteel.sql.files.FileScan
import dev.firesteel.sql.program.Conjuncts
import dev.firesteel.store.files.{FileCacheDriver, FolderPlace}
import dev.firesteel.util.{BestEffort, Redaction}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._

/** Puts the file cache above each file scan that stands to gain from it. Any other scan runs as Spark planned it. */
private[firesteel] final class FileCacheScans(driver: () => Option[FileCacheDriver]) extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = (FolderPlace.in(conf.getConfString(_, null)), driver()) match {
    case (Some(place), Some(files)) =>
      Redaction.follow(conf)(_.stringRedactionPattern)
      files.sweeps.use(place.directory, conf.getAllConfs)
      rewrite(plan, Nil, files, place)
    case _ => plan
  }

  /** `above` holds the plan's ancestors, the nearest first. */
  private def rewrite(
      plan: SparkPlan,
      above: List[SparkPlan],
      files: FileCacheDriver,
      place: FolderPlace
  ): SparkPlan = {
    def cached(scan: FileSourceScanExec) = {
      var result = plan
      if (scan.getClass == classOf[FileSourceScanExec] && !scan.logicalLink.exists(_.isStreaming))
        BestEffort("plan a scan through its file cache") {
          for (decision <- FileScan.of(scan, files, place, needsSparksRows(scan, above), Consumers.mayStopEarly(above)))
            result = FileCacheScanExec(decision, scan)
        }
      result
    }
    plan match {
      case _: FileCacheScanExec => plan
      case ColumnarToRowExec(scan: FileSourceScanExec) => cached(scan)
      case scan: FileSourceScanExec if !scan.supportsColumnar => cached(scan)
      case _ => plan.mapChildren(rewrite(_, plan :: above, files, place))
    }
  }

  private def needsSparksRows(scan: FileSourceScanExec, above: List[SparkPlan]) =
    scan.dataFilters.nonEmpty && (above match {
      case (filter: FilterExec) :: _ =>
        Conjuncts.dependsOnPruning(
          filter.condition,
          scan.dataFilters,
          scan.output,
          Codegen.covers(filter)
        )
      case _ => true
    })
}
