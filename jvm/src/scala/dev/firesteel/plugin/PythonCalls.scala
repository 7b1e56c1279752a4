package dev.firesteel.plugin

import java.io.OutputStream

import dev.firesteel.monitor.findings.Dialect
import dev.firesteel.monitor.report.Json
import dev.firesteel.monitor.ui.ReportFormats
import dev.firesteel.sql.Owners
import dev.firesteel.sql.plan.{ArrowBatches, ArrowCollect, KeptSchemas}
import dev.firesteel.util.Viewer
import org.apache.spark.SparkContext
import org.apache.spark.annotation.Private
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.{Dataset, SparkSession}

/** What the Python package calls beside the public API. */
@Private object PythonCalls {

  /** Every form of one report, as JSON. With no session, it is that of the whole application. */
  def report(spark: SparkContext, session: SparkSession, checkSources: Boolean): String = {
    val viewer = Option(session).fold(Viewer.Application)(Owners.viewerOf)
    new ReportFormats(DriverServices.of(spark).report(checkSources).shownTo(viewer, Dialect.Python)).all
  }

  /** As JSON. */
  def advise(data: Dataset[_], uses: Int, replicas: Int): String =
    Json.mapper.writeValueAsString(
      DriverServices.of(data.sparkSession.sparkContext).advisor.advise(data, uses, replicas).fields
    )

  /** PySpark 3 starts a session without asking the class path for extensions. */
  def noticeIfOff(spark: SparkContext): Unit = Absence.notice(spark)

  /** The input for the data's `mapInArrow`, or null if Spark should convert its rows. */
  def arrowBatches(data: Dataset[_]): LogicalPlan = ArrowBatches.of(data).orNull

  /** What runs the query for `toArrow` or `toPandas`, or null if Spark should. */
  def arrowCollector(data: Dataset[_]): OutputStream => Unit = ArrowCollect.of(data).orNull

  /** Gives the warnings. */
  def warm(data: Dataset[_]): Array[String] = FileCalls.warm(data).toArray

  /** What Spark 3's reader would load, with a kept schema, or null if it should go on by itself. */
  def load(spark: SparkSession, reader: AnyRef, paths: java.util.List[String]): Dataset[_] =
    new KeptSchemas(spark, () => Installation.files)
      .relationOf(reader, paths.toArray(Array.empty[String]).toList)
      .map(spark.baseRelationToDataFrame)
      .orNull

  /** `steps` has a line for each transformation that Python folded into the RDD, last first: a number and a site. */
  def folded(rdd: Int, steps: String): Unit = for (services <- DriverServices.current) {
    val keysAndSites =
      steps.split("\n").toList.map(_.split(" ", 2)).collect { case Array(key, site) => s"python $key" -> site }
    services.rddSteps.fold(rdd, keysAndSites)
  }
}
