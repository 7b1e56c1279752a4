package dev.firesteel.sql.plan

import dev.firesteel.sql.files.FileScan
import dev.firesteel.sql.scan.CachedBatchReader
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan, UnaryExecNode}

/** Gives the rows of one of Spark's file scans from the file cache. That scan runs only for the splits that are not there. */
private[firesteel] final case class FileCacheScanExec(@transient decision: FileScan, child: SparkPlan)
    extends UnaryExecNode {
  override lazy val metrics: Map[String, SQLMetric] =
    Map("numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"))

  @transient private[plan] lazy val batches: RDD[CachedBatch] = {
    val scan = child.asInstanceOf[FileSourceScanExec]
    decision.batches(scan, () => scan.dataFilters.map(CachedTable.withResults))
  }

  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override protected def stringArgs: Iterator[Any] = Iterator.empty
  override protected def doCanonicalize(): SparkPlan = child.canonicalized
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
