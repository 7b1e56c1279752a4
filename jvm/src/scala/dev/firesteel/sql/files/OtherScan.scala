package dev.firesteel.sql.files

import java.util.Locale

import dev.firesteel.util.Redaction
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, DataSourceV2ScanRelation, FileTable}
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.execution.{FileSourceScanExec, RowDataSourceScanExec, SparkPlan}
import org.apache.spark.sql.sources.DataSourceRegister

/** A source that the file cache never serves, for the report. */
private[firesteel] final case class OtherScan(name: String, format: String, reason: String)

private[firesteel] object OtherScan {
  private val Served =
    "only Parquet, ORC, CSV, JSON, Delta and Iceberg are served. Store it as one of those, or cache() it"

  /** None for a leaf that is not one of the user's sources. */
  def of(leaf: SparkPlan): Option[OtherScan] = leaf match {
    case files: FileSourceScanExec if files.getClass == classOf[FileSourceScanExec] =>
      val reason = if (SourceFormat.of(files.relation.fileFormat).isEmpty) Served else ByPlugin
      Some(OtherScan(HadoopScan.nameOf(files), formatOf(files.relation), reason)).filterNot(_ => isInferring)
    case rows: RowDataSourceScanExec =>
      val name =
        rows.tableIdentifier.fold(Redaction.withoutPassword(rows.relation.toString).take(200))(_.unquotedString)
      Some(OtherScan(name, kindOf(rows.relation), Served))
    case batches: BatchScanExec if batches.getClass == classOf[BatchScanExec] =>
      val name = Redaction.withoutPassword(batches.table.name)
      Some(batches.table match {
        case files: FileTable =>
          val format = files.formatName.toLowerCase(Locale.ROOT)
          val isKnown = Set("parquet", "orc", "csv", "json")(format)
          OtherScan(name, format, if (isKnown) s"spark.sql.sources.useV1SourceList lacks $format. Add it" else Served)
        case _ if batches.scan.getClass.getName.startsWith(Iceberg.Package) =>
          val reason = if (batches.supportsColumnar && Iceberg.of(batches.table).nonEmpty) ByPlugin else ToChange
          OtherScan(name, "iceberg", reason)
        case table => OtherScan(name, kindOf(table), Served)
      })
    case _ if Seq("org.apache.spark.sql.execution.", "dev.firesteel.").exists(leaf.getClass.getName.startsWith) => None
    case _ => leaf.logicalLink.flatMap(_.collectLeaves().headOption).flatMap(ofForeign)
  }

  private val ToChange = "it is read as a change log, or by a command that changes its rows"

  private def ofForeign(relation: LogicalPlan): Option[OtherScan] = Some(relation).collect {
    case hive: HiveTableRelation =>
      val reason = "Hive's own reader reads it. Store it as Parquet or ORC, which Spark reads itself, or cache() it"
      OtherScan(hive.tableMeta.identifier.unquotedString, "hive", reason)
    case table: DataSourceV2ScanRelation => OtherScan(table.name, kindOf(table.relation.table), ByPlugin)
    case table: LogicalRelation if table.relation.isInstanceOf[HadoopFsRelation] =>
      val files = table.relation.asInstanceOf[HadoopFsRelation]
      val name = table.catalogTable.fold(HadoopScan.nameOf(files))(_.identifier.unquotedString)
      OtherScan(name, formatOf(files), ByPlugin)
  }

  private val ByPlugin = "another plugin reads it. Turn that plugin's scans off to use the file cache"

  private def formatOf(files: HadoopFsRelation) =
    SourceFormat.of(files.fileFormat).fold(kindOf(files.fileFormat))(_.name)

  private def kindOf(source: AnyRef): String = source match {
    // Some of Hudi's formats lie in Spark's own packages, and call themselves Parquet.
    case _ if Seq(".hudi.", "Hoodie").exists(source.getClass.getName.contains) => "hudi"
    case named: DataSourceRegister => named.shortName().toLowerCase(Locale.ROOT)
    case _ => source.getClass.getSimpleName.replaceAll("(Relation|Table|FileFormat)$", "").toLowerCase(Locale.ROOT)
  }

  /** Spark reads CSV and JSON as lines of text to find their schema. */
  private def isInferring = new Throwable().getStackTrace.exists(_.getMethodName == "inferSchema")
}
