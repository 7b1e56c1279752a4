package dev.firesteel.sql.plan

import dev.firesteel.sql.PlanCopies
import dev.firesteel.sql.files.Delta
import dev.firesteel.sql.scan.{CachedBatchReader, PackedRDD, Packing}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** Runs several partitions of a stage in each task. The operators below it still see one partition at a time.
  *
  * @param isRoot whether it ends the query. Then it packs only for `collect`, since any other action can see the tasks.
  */
private[firesteel] final case class PackExec(packing: Packing, isRoot: Boolean, child: SparkPlan)
    extends UnaryExecNode {
  override lazy val metrics: Map[String, SQLMetric] = Map(
    "partitions" -> SQLMetrics.createMetric(sparkContext, "number of partitions"),
    "tasks" -> SQLMetrics.createMetric(sparkContext, "number of tasks")
  )

  override def nodeName: String = "PackPartitions"
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = if (isRoot) child.outputPartitioning else super.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = if (isRoot) child.outputOrdering else Nil

  override def executeCollect(): Array[InternalRow] = {
    if (!isRoot) super.executeCollect()
    else {
      val collecting = copy(isRoot = false)
      val rows = collecting.executeCollect()
      report(collecting.metrics("partitions").value, collecting.metrics("tasks").value)
      rows
    }
  }

  override protected def doExecute(): RDD[InternalRow] =
    if (isRoot) child.execute()
    else {
      var counts = (0, 0)
      def pack[T](packed: PackedRDD[T]) = {
        counts = (packed.dependencies.head.rdd.getNumPartitions, packed.getNumPartitions)
        packed
      }
      val rows = child match {
        // One scan for the whole pack gives out each group once.
        case scan: NativeScanExec =>
          scan.executePacked(batches => pack(new PackedRDD(batches, packing, Seq(CachedBatchReader.EndOfPartition))))
        // Each of these operators would generate its code again for each partition, which takes longer than its rows.
        case _ if onlyPicksFromRdd(child) =>
          child
            .transformUp { case scan: RDDScanExec =>
              PlanCopies.replacing(scan, scan.rdd, pack(new PackedRDD(scan.rdd, packing)))
            }
            .execute()
        case _ => pack(new PackedRDD(child.execute(), packing))
      }
      report(counts._1.toLong, counts._2.toLong)
      rows
    }

  override protected def stringArgs: Iterator[Any] = Iterator.empty
  override protected def doCanonicalize(): SparkPlan = child.canonicalized
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)

  private def onlyPicksFromRdd(plan: SparkPlan): Boolean = plan match {
    case _: ProjectExec | _: FilterExec | _: WholeStageCodegenExec | _: InputAdapter =>
      onlyPicksFromRdd(plan.children.head)
    case objects: SerializeFromObjectExec => Delta.belowAddFiles(objects).exists(onlyPicksFromRdd)
    case _ => plan.isInstanceOf[RDDScanExec]
  }

  private def report(partitions: Long, tasks: Long): Unit = {
    metrics("partitions").set(partitions)
    metrics("tasks").set(tasks)
    val execution = sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
    SQLMetrics.postDriverMetricUpdates(sparkContext, execution, metrics.values.toSeq)
  }
}
