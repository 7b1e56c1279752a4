package dev.firesteel.sql.plan

import dev.firesteel.conf.{Compression, Settings}
import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.sql.program.ScanProgram
import dev.firesteel.sql.scan.CachedBatchReader
import dev.firesteel.sql.write.CachedBatchWriter
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeReference, AttributeSet, NamedExpression}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan, Project, SubqueryAlias, UnaryNode, View}
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.execution.{ColumnarToRowExec, ProjectExec, SparkPlan, SparkStrategy, UnaryExecNode}
import org.apache.spark.sql.types.{ArrayType, BinaryType}

/** Has a row for each batch of its child, with the batch's Arrow buffers as one value. The Python package unpacks them.
  *
  * So Spark's own transfers to Python carry whole batches. Its second column is always null, and is there so that
  * Python learns the Arrow types that Spark would have used.
  */
private[firesteel] final case class ArrowBatches(output: Seq[Attribute], child: LogicalPlan) extends UnaryNode {
  override def producedAttributes: AttributeSet = outputSet
  override lazy val references: AttributeSet = child.outputSet
  override protected def withNewChildInternal(newChild: LogicalPlan): LogicalPlan = copy(child = newChild)
}

private[firesteel] object ArrowBatches extends SparkStrategy {

  /** None unless the data is some columns and rows of one of our caches. */
  def of(data: Dataset[_]): Option[LogicalPlan] = {
    val (conf, plan) = (data.sparkSession.sessionState.conf, data.queryExecution.analyzed)
    val isOn = Settings.Arrow.in(conf.getConfString(_, null)) && conf.arrowMaxRecordsPerBatch > 0
    val isPlain =
      plan.output.nonEmpty && plan.output.forall(column => SqlColumnLayout.of(column.dataType).exists(_.isPlain))
    val output = Seq(AttributeReference("buffers", BinaryType)(), AttributeReference("types", ArrayType(plan.schema))())
    // A query of its own, since one that has looked for its caches never looks again.
    Some(ArrowBatches(output, plan)).filter(_ =>
      isOn && isPlain && !plan.isStreaming && isCached(data.toDF().queryExecution.withCachedData)
    )
  }

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case ArrowBatches(output, child) => Seq(ArrowBatchesExec(output, planLater(child)))
    case _ => Nil
  }

  private def isCached(plan: LogicalPlan): Boolean = plan match {
    case cache: InMemoryRelation => cache.cacheBuilder.serializer.isInstanceOf[FiresteelCacheSerializer]
    case _: Project | _: Filter | _: SubqueryAlias | _: View => plan.children.forall(isCached)
    case _ => false
  }
}

private[firesteel] final case class ArrowBatchesExec(output: Seq[Attribute], child: SparkPlan) extends UnaryExecNode {
  override def producedAttributes: AttributeSet = outputSet
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)

  /** With a native scan for its child, if that can give all its columns. */
  private[plan] def onNativeScan: SparkPlan = {
    def source(column: NamedExpression) = Some(column).collect {
      case plain: Attribute => plain
      case Alias(renamed: Attribute, _) => renamed
    }
    def scanOf(plan: SparkPlan): Option[NativeScanExec] = plan match {
      case scan: NativeScanExec => Some(scan.copy(supportsColumnar = false))
      case CachedTable(_) => Some(NativeScanExec(plan.output, Nil, None, supportsColumnar = false, plan))
      case ColumnarToRowExec(below) => scanOf(below)
      case ProjectExec(columns, below) if columns.forall(source(_).nonEmpty) =>
        scanOf(below).map(_.copy(output = columns.flatMap(source)))
      case _ => None
    }
    withNewChildren(Seq(scanOf(child).getOrElse(child)))
  }

  override protected def doExecute(): RDD[InternalRow] = {
    // Spark sends Python so many rows at a time, however large. Empty rows keep that to a few of our batches.
    val padding = conf.arrowMaxRecordsPerBatch / 4
    val rows = (reader: CachedBatchReader) => ArrowBatchesExec.rows(reader, padding)
    child match {
      case scan: NativeScanExec => scan.execute(rows)
      case _ =>
        val (types, maxRows) = (child.output.map(_.dataType).toVector, math.max(conf.columnBatchSize, 1))
        val program = ScanProgram.reading(types, types.indices)
        child.execute().mapPartitions { computed =>
          rows(
            new CachedBatchReader(
              program,
              CachedBatchWriter.forTable(types, maxRows, Compression.None).fromRows(computed)
            )
          )
        }
    }
  }
}

private[plan] object ArrowBatchesExec {
  private def rows(reader: CachedBatchReader, padding: Int): Iterator[InternalRow] = {
    val (full, empty) = (new UnsafeRowWriter(2), new UnsafeRowWriter(2))
    empty.reset()
    Seq(0, 1).foreach(empty.setNullAt)
    reader.arrow.flatMap { case (bytes, length) =>
      full.reset()
      full.write(0, bytes, 0, length)
      full.setNullAt(1)
      Iterator.single[InternalRow](full.getRow) ++ Iterator.fill(padding)(empty.getRow)
    }
  }
}
