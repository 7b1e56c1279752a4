package dev.firesteel.sql.plan

import scala.reflect.ClassTag

import dev.firesteel.sql.scan.{CachedBatchReader, CachedVector, LookupSource, ScanMemory, ScanMetrics}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression, Literal, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.util.truncatedString
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.execution.{ExplainUtils, RowToColumnarExec, SQLExecution, ScalarSubquery, SparkPlan}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Runs a pipeline on the batches of a cached table, and gives rows, or vectors to the `ColumnarToRow` above it.
  *
  * @param scalarSubqueries those of the pipeline, where Spark's planner can see them, reuse them and run them
  * @param children the table, and then the small side of each join
  */
private[firesteel] final case class NativeScanExec(
    pipeline: Pipeline,
    scalarSubqueries: Seq[Expression],
    override val supportsColumnar: Boolean,
    children: Seq[SparkPlan]
) extends SparkPlan {
  override lazy val metrics: Map[String, SQLMetric] = ScanMetrics.create(sparkContext)

  override def nodeName: String = pipeline.name
  override def output: Seq[Attribute] = pipeline.replaced.output
  override def producedAttributes: AttributeSet = outputSet
  override def outputPartitioning: Partitioning = pipeline.replaced.outputPartitioning
  override def outputOrdering: Seq[SortOrder] =
    if (pipeline.aggregate.isEmpty) pipeline.replaced.outputOrdering else Nil
  override def vectorTypes: Option[Seq[String]] = Some(output.map(_ => classOf[CachedVector].getName))

  override def argString(maxFields: Int): String = {
    def listed(parts: Seq[Any]) = truncatedString(parts, "[", ", ", "]", maxFields)
    val stages = pipeline.stages.map { case (name, parts) => s"$name ${listed(parts)}" }.mkString(" -> ")
    if (pipeline.asked.isEmpty) stages else s"$stages, asking Spark for ${listed(pipeline.asked)}"
  }

  override def verboseStringWithOperatorId(): String = {
    val fields = ("output" -> output) +: pipeline.stages :+ ("asks Spark for" -> pipeline.asked)
    val lines = fields.collect {
      case (name, parts) if parts.nonEmpty => ExplainUtils.generateFieldString(name.capitalize, parts)
    }
    val steps = if (pipeline.stages.isEmpty) Nil else "Program:" +: pipeline.listing.map("  " + _)
    (formattedNodeName +: (lines ++ steps)).mkString("", "\n", "\n")
  }

  private[plan] def execute[T: ClassTag](results: CachedBatchReader => Iterator[T]): RDD[T] = executeQuery(
    read(results)
  )

  /** With one scan for all the partitions that `pack` puts together. */
  private[plan] def executePacked(pack: RDD[CachedBatch] => RDD[CachedBatch]): RDD[InternalRow] = executeQuery(
    rows(pack)
  )

  override protected def doExecute(): RDD[InternalRow] = rows(identity)
  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = read(_.vectors)
  override protected def withNewChildrenInternal(newChildren: IndexedSeq[SparkPlan]): SparkPlan =
    copy(children = newChildren)

  /** It may give fewer rows than those operators, but only for one above it in the same stage, which is compared too. */
  override protected def doCanonicalize(): SparkPlan =
    if (supportsColumnar) RowToColumnarExec(pipeline.replaced.canonicalized) else pipeline.replaced.canonicalized

  private def rows(pack: RDD[CachedBatch] => RDD[CachedBatch]): RDD[InternalRow] = {
    val lookups =
      children.tail.zip(pipeline.program.lookups).map { case (small, columns) => NativeJoins.sourceOf(small, columns) }
    val fits = lookups.isEmpty || lookups.map(_.mostBytes).sum <= ScanMemory.forLookups(sparkContext.getConf)
    if (fits) read(_.rows, lookups.toVector, pack) else joinedBySpark
  }

  private def joinedBySpark: RDD[InternalRow] = {
    val results = CachedTable.resultsIn(scalarSubqueries)
    val plan = pipeline.bySpark.get
      .transformUp { case child: ChildExec => child.copy(plan = Some(() => children(child.index))) }
      .transformAllExpressions { case subquery: ScalarSubquery => Literal(results(subquery.exprId), subquery.dataType) }
    val rows = longMetric("numOutputRows")
    longMetric("joinsLeft").add(children.size - 1L)
    SQLMetrics.postDriverMetricUpdates(
      sparkContext,
      sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY),
      Seq(longMetric("joinsLeft"))
    )
    plan.execute().map { row =>
      rows.add(1)
      row
    }
  }

  private def read[T: ClassTag](
      results: CachedBatchReader => Iterator[T],
      lookups: Seq[LookupSource] = Nil,
      pack: RDD[CachedBatch] => RDD[CachedBatch] = identity
  ): RDD[T] = {
    val table = CachedTable.unapply(children.head).get
    val program = pipeline.program.bind(CachedTable.resultsIn(scalarSubqueries), conf)
    val counts = ScanMetrics(metrics, table.scan)
    pack(table.batches(program)).mapPartitions(batches =>
      results(new CachedBatchReader(program, batches, Some(counts), lookups))
    )
  }
}
