package dev.firesteel.sql.plan

import dev.firesteel.sql.PackedValue
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, FileScan}
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Finds the vectors of a file scan that is cached as it is.
  *
  * The cache tells Spark that it takes only rows. If it claimed to take vectors, Spark would replan whatever is cached
  * to give them, which drops rows of some unions, fails on some types, and would hand over another plugin's GPU memory.
  * So the plan stays as it would run uncached, and only a plan that is nothing but Spark's own scan is read below its top.
  */
private[firesteel] object FileVectors {

  /** `columns` is the very output of the cached plan, which tells that plan from any other. */
  def of(columns: Seq[Attribute]): Option[RDD[ColumnarBatch]] = {
    // Spark gives a cache serializer no session.
    val cached = SparkSession.getActiveSession
      .orElse(SparkSession.getDefaultSession)
      .toList
      .flatMap(session => SqlInternals.entriesOf(SqlInternals.managerOf(session)))
    cached.map(new CachedDataFrame(_).physicalPlan).filter(_.output eq columns) match {
      case List(plan) if columns.nonEmpty && columns.forall(column => PackedValue.isKnown(column.dataType)) =>
        scanIn(plan).map(_.executeColumnar())
      case _ => None
    }
  }

  def scanIn(plan: SparkPlan): Option[SparkPlan] = plan match {
    case stage: WholeStageCodegenExec => scanIn(stage.child)
    case ColumnarToRowExec(InputAdapter(scan)) => Some(scan).filter(isSparksOwn)
    case ColumnarToRowExec(scan) => Some(scan).filter(isSparksOwn)
    case _ => None
  }

  private def isSparksOwn(scan: SparkPlan) = scan match {
    case batches: BatchScanExec => batches.getClass == classOf[BatchScanExec] && batches.scan.isInstanceOf[FileScan]
    case _ => scan.getClass == classOf[FileSourceScanExec]
  }
}
