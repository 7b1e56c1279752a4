package dev.firesteel.sql.plan

import scala.reflect.ClassTag

import dev.firesteel.sql.scan.{CachedBatchReader, CachedVector, ScanMetrics}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.util.truncatedString
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.{ExplainUtils, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Runs a pipeline on the batches of a cached table, and gives rows, or vectors to the `ColumnarToRow` above it.
  *
  * @param scalarSubqueries those of the pipeline, where Spark's planner can see them, reuse them and run them
  */
private[firesteel] final case class NativeScanExec(
    pipeline: Pipeline,
    scalarSubqueries: Seq[Expression],
    override val supportsColumnar: Boolean,
    child: SparkPlan
) extends UnaryExecNode {
  override lazy val metrics: Map[String, SQLMetric] = ScanMetrics.create(sparkContext)

  override def nodeName: String = pipeline.name
  override def output: Seq[Attribute] = pipeline.replaced.output
  override def producedAttributes: AttributeSet = outputSet
  override def outputPartitioning: Partitioning = pipeline.replaced.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = if (pipeline.aggregate.isEmpty) pipeline.replaced.outputOrdering else Nil
  override def vectorTypes: Option[Seq[String]] = Some(output.map(_ => classOf[CachedVector].getName))

  override def argString(maxFields: Int): String = {
    def listed(parts: Seq[Any]) = truncatedString(parts, "[", ", ", "]", maxFields)
    val stages = pipeline.stages.map { case (name, parts) => s"$name ${listed(parts)}" }.mkString(" -> ")
    if (pipeline.asked.isEmpty) stages else s"$stages, asking Spark for ${listed(pipeline.asked)}"
  }

  override def verboseStringWithOperatorId(): String = {
    val fields = ("output" -> output) +: pipeline.stages :+ ("asks Spark for" -> pipeline.asked)
    val lines = fields.collect { case (name, parts) if parts.nonEmpty => ExplainUtils.generateFieldString(name.capitalize, parts) }
    val steps = if (pipeline.stages.isEmpty) Nil else "Program:" +: pipeline.listing.map("  " + _)
    (formattedNodeName +: (lines ++ steps)).mkString("", "\n", "\n")
  }

  private[plan] def execute[T: ClassTag](results: CachedBatchReader => Iterator[T]): RDD[T] = executeQuery(read(results))

  override protected def doExecute(): RDD[InternalRow] = read(_.rows)
  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = read(_.vectors)
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)

  /** It may give fewer rows than those operators, but only for one above it in the same stage, which is compared too. */
  override protected def doCanonicalize(): SparkPlan = pipeline.replaced.canonicalized

  private def read[T: ClassTag](results: CachedBatchReader => Iterator[T]): RDD[T] = {
    val table = CachedTable.unapply(child).get
    val program = pipeline.program.bind(CachedTable.resultsIn(scalarSubqueries), conf)
    val counts = ScanMetrics(metrics, table.scan)
    table.batches(program).mapPartitions(batches => results(new CachedBatchReader(program, batches, Some(counts))))
  }
}
