package dev.firesteel.sql.plan

import dev.firesteel.sql.Owners
import dev.firesteel.sql.files.{
  Delta,
  FileScan,
  HadoopScan,
  Iceberg,
  IcebergScan,
  OtherScan,
  ServedScan,
  SourceFormat,
  Tolerance
}
import dev.firesteel.sql.program.Conjuncts
import dev.firesteel.store.files.{FileCacheDriver, FolderPlace}
import dev.firesteel.util.{BestEffort, Redaction}
import org.apache.spark.sql.catalyst.expressions.{Alias, And, Attribute}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

/** Puts the file cache above each scan that stands to gain from it. Any other scan runs as Spark planned it. */
private[firesteel] final class FileCacheScans(driver: () => Option[FileCacheDriver]) extends Rule[SparkPlan] {
  import FileCacheScans._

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
    def cached(leaf: SparkPlan, served: => Option[ServedScan]) = {
      var result = plan
      if (isOfUser(leaf)) BestEffort("plan a scan through its file cache") {
        served match {
          case Some(scan) =>
            for (decision <- FileScan.of(scan, files, place, toleranceOf(scan, above), Consumers.mayStopEarly(above)))
              result = FileCacheScanExec(decision, scan.ordinals.toList, scan.scan)
          case None =>
            for (other <- OtherScan.of(leaf))
              files.planned(other.name, other.format, Some(other.reason), Owners.of(leaf.session))
        }
      }
      result
    }
    plan match {
      case _: FileCacheScanExec => plan
      case ProjectExec(columns :+ (metadata: Alias), RowsOf(leaf: FileSourceScanExec))
          if metadata.name == "_metadata" && columns.forall(_.isInstanceOf[Attribute]) && isDropped(metadata, above) =>
        cached(leaf, servedOf(leaf, isMetadataUsed = false))
      case RowsOf(leaf) => cached(leaf, servedOf(leaf, isMetadataUsed = true))
      case _: LeafExecNode => cached(plan, None)
      case _ => plan.mapChildren(rewrite(_, plan :: above, files, place))
    }
  }
}

private object FileCacheScans {
  private object RowsOf {
    def unapply(plan: SparkPlan): Option[SparkPlan] = plan match {
      case ColumnarToRowExec(leaf: LeafExecNode) => Some(leaf)
      case _: LeafExecNode if !plan.supportsColumnar => Some(plan)
      case _ => None
    }
  }

  private def isOfUser(leaf: SparkPlan) = !leaf.logicalLink.exists(_.isStreaming) && (leaf match {
    case files: FileSourceScanExec => !Delta.isLog(files.relation)
    case _ => true
  })

  /** By the exact class, since another plugin's subclass may do more. */
  private def servedOf(leaf: SparkPlan, isMetadataUsed: Boolean): Option[ServedScan] = leaf match {
    case scan: FileSourceScanExec if scan.getClass == classOf[FileSourceScanExec] =>
      SourceFormat.of(scan.relation.fileFormat).map(new HadoopScan(scan, _, isMetadataUsed))
    case scan: BatchScanExec if scan.getClass == classOf[BatchScanExec] =>
      Iceberg.of(scan.table).map(new IcebergScan(scan, _))
    case _ => None
  }

  private def isDropped(column: Alias, above: List[SparkPlan]): Boolean = {
    val (filters, rest) = above.span(_.isInstanceOf[FilterExec])
    rest.headOption.exists(_.isInstanceOf[ProjectExec]) &&
    !(filters :+ rest.head).exists(_.references.contains(column.toAttribute))
  }

  private def toleranceOf(served: ServedScan, above: List[SparkPlan]): Tolerance = above match {
    case _ if !served.isFiltered => Tolerance.AnyRows
    case (filter: FilterExec) :: _ =>
      val (columns, isGenerated) = (served.ordinals.map(served.scan.output), Codegen.covers(filter))
      val parts = Conjuncts.split(filter.condition).filterNot(served.neverTakes)
      val isRisky = parts.exists(served.mayTake) ||
        parts.reduceOption(And).exists(Conjuncts.dependsOnPruning(_, served.offered, columns, isGenerated))
      if (isRisky) Tolerance.ofRisky(filter.condition, columns, isGenerated) else Tolerance.AnyRows
    case _ => Tolerance.SparksRows
  }
}
