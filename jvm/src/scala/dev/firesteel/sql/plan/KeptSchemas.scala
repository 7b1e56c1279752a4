package dev.firesteel.sql.plan

import dev.firesteel.sql.files.InferredSchemas
import dev.firesteel.store.files.FileCacheDriver
import dev.firesteel.util.Foreign
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.{CreateTempViewUsing, HadoopFsRelation}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}

/** Gives a read of CSV or JSON the schema that was inferred for the same files before. */
private[firesteel] final class KeptSchemas(session: SparkSession, driver: () => Option[FileCacheDriver])
    extends Rule[LogicalPlan] {
  private val schemas = new InferredSchemas(session, driver)

  override def apply(plan: LogicalPlan): LogicalPlan = plan match {
    case view: CreateTempViewUsing if view.userSpecifiedSchema.isEmpty =>
      // A schema that is given loses any column that is also a partition's.
      val relation = schemas.relationOf(view.provider, view.options, Nil).filter(_.overlappedPartCols.isEmpty)
      relation.fold(view)(files => view.copy(userSpecifiedSchema = Some(files.dataSchema)))
    // Spark 4's reader plans this. Spark 3's asks no rule.
    case _ if plan.nodeName == "UnresolvedDataSource" && !plan.isStreaming =>
      val read = Foreign(plan)
      relationOf(read.format(), read.userSpecifiedSchema(), read.options(), read.paths().as[Seq[String]])
        .fold(plan)(session.baseRelationToDataFrame(_).queryExecution.analyzed)
    case _ => plan
  }

  /** For the `DataFrameReader` of Spark 3, which only PySpark can be made to bring here. */
  def relationOf(reader: AnyRef, paths: Seq[String]): Option[HadoopFsRelation] = {
    val own = Foreign(reader)
    def setting(name: String) = Foreign(own.fields.find(_.getName.endsWith(name)).get.get(reader))
    relationOf(setting("source"), setting("userSpecifiedSchema"), setting("extraOptions"), paths)
  }

  private def relationOf(format: Foreign, schema: Foreign, options: Foreign, paths: Seq[String]) =
    if (schema.as[Option[StructType]].nonEmpty) None
    else schemas.relationOf(format.toString, options.as[CaseInsensitiveMap[String]].originalMap, paths)
}

private[firesteel] object KeptSchemas {

  /** As early as Spark allows, since its own rules would infer the schema. */
  def addTo(extensions: SparkSessionExtensions, driver: () => Option[FileCacheDriver]): Unit = {
    val rule: SparkSession => Rule[LogicalPlan] = new KeptSchemas(_, driver)
    if (Foreign(extensions).responds("injectHintResolutionRule")) Foreign(extensions).injectHintResolutionRule(rule)
    else extensions.injectPostHocResolutionRule(rule)
  }
}
