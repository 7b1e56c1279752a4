package dev.firesteel.sql.plan

import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.sql.scan.CachedVector
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.TableCacheQueryStageExec
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Lets generated code read a cache as vectors.
  *
  * The cache tells Spark's planner that it gives only rows, since unions, Python functions and other plugins all plan
  * differently above a scan that offers vectors. This rule runs when they are done, and touches nothing but the scan.
  */
private[firesteel] object VectorScans extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan =
    if (conf.wholeStageEnabled && conf.cacheVectorizedReaderEnabled) rewrite(plan, Nil) else plan

  /** `above` holds the plan's ancestors, the nearest first. */
  private def rewrite(plan: SparkPlan, above: List[SparkPlan]): SparkPlan =
    if (!isOurScan(plan)) plan.mapChildren(rewrite(_, plan :: above))
    else if (above.headOption.exists(takesGeneratedRows) && suitsVectors(plan, above))
      ColumnarToRowExec(CachedVectorsExec(plan))
    else plan

  private def isOurScan(plan: SparkPlan): Boolean = plan match {
    case stage: TableCacheQueryStageExec => isOurScan(stage.plan)
    case scan: InMemoryTableScanExec => scan.relation.cacheBuilder.serializer.isInstanceOf[FiresteelCacheSerializer]
    case _ => false
  }

  // Any other parent needs whole rows anyway, or belongs to another plugin.
  private def takesGeneratedRows(parent: SparkPlan) =
    parent.isInstanceOf[CodegenSupport] && !parent.supportsColumnar && !parent.isInstanceOf[ColumnarToRowTransition] &&
      parent.getClass.getName.startsWith("org.apache.spark.sql.execution.")

  private def suitsVectors(scan: SparkPlan, above: List[SparkPlan]) =
    !WholeStageCodegenExec.isTooManyFields(conf, scan.schema) && scan.output.forall(column =>
      SqlColumnLayout.of(column.dataType).exists(hasVector)
    ) &&
      NestedViews.stayHidden(scan.output, above)

  private def hasVector(layout: SqlColumnLayout) =
    layout.withDescendants.forall(part =>
      part.kind != SqlColumnLayout.Intervals && part.kind != SqlColumnLayout.Variants
    )
}

/** Gives a cached scan's batches to the `ColumnarToRow` above it. */
private[firesteel] final case class CachedVectorsExec(child: SparkPlan) extends UnaryExecNode {
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering
  override def supportsColumnar: Boolean = true
  override def vectorTypes: Option[Seq[String]] = Some(output.map(_ => classOf[CachedVector].getName))

  override protected def doExecute(): RDD[InternalRow] = child.execute()
  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = child.executeColumnar()
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
