package dev.firesteel.sql.plan

import dev.firesteel.sql.files.FileScan
import dev.firesteel.sql.scan.CachedBatchReader
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan, UnaryExecNode}

/** Gives the rows of one of Spark's scans from the file cache. That scan runs only for the splits that are not there.
  *
  * @param ordinals of the scan's columns that it gives
  */
private[firesteel] final case class FileCacheScanExec(
    @transient decision: FileScan,
    ordinals: Seq[Int],
    child: SparkPlan
) extends UnaryExecNode {
  override lazy val metrics: Map[String, SQLMetric] =
    Map("numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"))

  @transient private[plan] lazy val batches: RDD[CachedBatch] = decision.batches(child, CachedTable.withResults(_))

  override def output: Seq[Attribute] = ordinals.map(child.output).toList
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override protected def stringArgs: Iterator[Any] = Iterator.empty
  override protected def doCanonicalize(): SparkPlan =
    (if (ordinals.size == child.output.size) child else ProjectExec(output, child)).canonicalized
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)

  override protected def doExecute(): RDD[InternalRow] = {
    val (program, rows) = (FiresteelCacheSerializer.reading(output, output), longMetric("numOutputRows"))
    batches.mapPartitions { partition =>
      val counted = partition.map { batch =>
        rows.add(batch.numRows.toLong)
        batch
      }
      new CachedBatchReader(program, counted).rows
    }
  }
}
