package dev.firesteel.monitor.ledger

import dev.firesteel.monitor.savings.FillProfile
import dev.firesteel.sql.auto.{PlanNames, PlanRecord}
import dev.firesteel.sql.plan.CachedDataFrame
import org.apache.spark.sql.catalyst.analysis.EliminateSubqueryAliases
import org.apache.spark.sql.execution.LogicalRDD
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, FileTable}
import org.apache.spark.sql.execution.datasources.{
  CatalogFileIndex,
  HadoopFsRelation,
  LogicalRelation,
  PartitioningAwareFileIndex
}
import org.apache.spark.storage.StorageLevel

private[firesteel] final class PersistedDataFrame(val cached: CachedDataFrame) extends PersistedData {
  override val columns: Seq[String] = cached.plan.output.map(_.name).toList
  override val description: String = PlanNames.describe(cached.plan)
  override val plainDescription: String = s"DataFrame${PlanNames.columnsOf(cached.plan)}"
  override lazy val ancestry: String = cached.plan.collectLeaves().map(_.output.map(_.name)).distinct.mkString

  /** Once a query has filled some of it. */
  @volatile private[monitor] var profile: Option[FillProfile] = None

  override def isDataFrame: Boolean = true
  override def isAutomatic: Boolean = cached.isAutomatic
  override def isEncoded: Boolean = cached.isInOurFormat
  override def givenName: Option[String] = cached.tableName.map(_.replace("`", ""))
  override def level: StorageLevel = cached.level
  override def shape: String = plainDescription
  override def isLocalCheckpoint: Boolean = false
  override lazy val stepKeys: Seq[String] = if (isAutomatic) Nil else PlanRecord.keysOf(cached.plan)
  override def release(): Unit = cached.release()

  override def isAlsoCheckpointed: Boolean = EliminateSubqueryAliases(cached.plan) match {
    case scan: LogicalRDD => scan.rdd.isCheckpointed
    case _ => false
  }

  /** A plan keeps the listing that it was read with, so a new listing shows every change. */
  override def changedSources(sinceMillis: Long): Seq[String] = cached.plan
    .collectWithSubqueries {
      case scan: LogicalRDD => ChangedSources.under(scan.rdd, sinceMillis)
      case relation: LogicalRelation =>
        relation.relation match {
          case files: HadoopFsRelation => changedIn(files.location, files.options)
          case _ => Nil
        }
      case relation: DataSourceV2Relation =>
        relation.table match {
          case table: FileTable =>
            var options = Map.empty[String, String]
            relation.options.forEach((key, value) => options += key -> value)
            changedIn(table.fileIndex, options)
          case _ => Nil
        }
    }
    .flatten
    .distinct
    .toList

  private def changedIn(index: AnyRef, options: Map[String, String]): Seq[String] = index match {
    case table: CatalogFileIndex => changedIn(table.filterPartitions(Nil), options)
    case known: PartitioningAwareFileIndex =>
      def files(listing: PartitioningAwareFileIndex) =
        listing.allFiles().map(file => (file.getPath.toString, file.getLen, file.getModificationTime)).toSet
      val (before, now) = (files(known), files(cached.listAgain(known, options)))
      (before.diff(now) ++ now.diff(before)).map(_._1).toList.sorted
    case _ => Nil
  }
}
