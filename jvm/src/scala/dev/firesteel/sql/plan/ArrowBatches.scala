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
import org.apache.spark.sql.catalyst.plans.logical.{
  Filter,
  LocalRelation,
  LogicalPlan,
  Project,
  SubqueryAlias,
  UnaryNode,
  View
}
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.execution.{ColumnarToRowExec, ProjectExec, SparkPlan, SparkStrategy, UnaryExecNode}
import org.apache.spark.sql.types.{ArrayType, BinaryType, IntegerType, LongType}

/** Has a row for each batch of its child, for the Python package.
  *
  * @param isEncoded whether the rows are for [[ArrowCollect]]. If not, a batch's Arrow buffers are one value, which Spark's
  *   own transfer to a Python worker carries.
  */
private[firesteel] final case class ArrowBatches(output: Seq[Attribute], isEncoded: Boolean, child: LogicalPlan)
    extends UnaryNode {

  /** One row, by which Python learns the Arrow types that Spark would have used. */
  def types: LogicalPlan = LocalRelation(Seq(ArrowBatches.typesOf(child)), Seq(InternalRow(null)))

  override def producedAttributes: AttributeSet = outputSet
  override lazy val references: AttributeSet = child.outputSet
  override protected def withNewChildInternal(newChild: LogicalPlan): LogicalPlan = copy(child = newChild)
}

private[firesteel] object ArrowBatches extends SparkStrategy {

  /** None unless the data is some columns and rows of one of our caches. */
  def of(data: Dataset[_], isEncoded: Boolean): Option[LogicalPlan] = {
    val (conf, plan) = (data.sparkSession.sessionState.conf, data.queryExecution.analyzed)
    val isOn = Settings.Arrow.in(conf.getConfString(_, null)) && conf.arrowMaxRecordsPerBatch > 0
    val isPlain =
      plan.output.nonEmpty && plan.output.forall(column => SqlColumnLayout.of(column.dataType).exists(_.isPlain))
    val bytes = AttributeReference("bytes", BinaryType)()
    val output =
      if (isEncoded) Seq(AttributeReference("rows", IntegerType)(), AttributeReference("size", LongType)(), bytes)
      else Seq(bytes, typesOf(plan))
    // A query of its own, since one that has looked for its caches never looks again.
    Some(ArrowBatches(output, isEncoded, plan)).filter(_ =>
      isOn && isPlain && !plan.isStreaming && isCached(data.toDF().queryExecution.withCachedData)
    )
  }

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case ArrowBatches(output, isEncoded, child) => Seq(ArrowBatchesExec(output, isEncoded, planLater(child)))
    case _ => Nil
  }

  /** It holds no row, and is there for its type. */
  private def typesOf(plan: LogicalPlan) = AttributeReference("types", ArrayType(plan.schema))()

  private def isCached(plan: LogicalPlan): Boolean = plan match {
    case cache: InMemoryRelation => cache.cacheBuilder.serializer.isInstanceOf[FiresteelCacheSerializer]
    case _: Project | _: Filter | _: SubqueryAlias | _: View => plan.children.forall(isCached)
    case _ => false
  }
}

private[firesteel] final case class ArrowBatchesExec(output: Seq[Attribute], isEncoded: Boolean, child: SparkPlan)
    extends UnaryExecNode {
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
    val (types, rowsAtATime) = (child.output.map(_.dataType).toVector, conf.arrowMaxRecordsPerBatch)
    val packed = (reader: CachedBatchReader) => ArrowBatchesExec.packed(reader, rowsAtATime)
    child match {
      case scan: NativeScanExec if isEncoded && scan.givesAllThatIsStored =>
        scan.execute(_.stored.map(ArrowCollect.rowOf))
      case _ if isEncoded => encoded(Settings.CompressionMode(sparkContext.getConf)).map(ArrowCollect.rowOf)
      case scan: NativeScanExec => scan.execute(packed)
      case _ =>
        val program = ScanProgram.reading(types, types.indices)
        encoded(Compression.None).mapPartitions(batches => packed(new CachedBatchReader(program, batches)))
    }
  }

  private def encoded(compression: Compression): RDD[CachedBatch] = {
    val (types, maxRows) = (child.output.map(_.dataType).toVector, math.max(conf.columnBatchSize, 1))
    child.execute().mapPartitions(rows => CachedBatchWriter.forTable(types, maxRows, compression).fromRows(rows))
  }
}

private[plan] object ArrowBatchesExec {
  private final val BytesAtATime = 16 << 20

  /** Spark sends a worker so many rows at a time, however large. Empty rows keep that to a few of our batches. */
  private def packed(reader: CachedBatchReader, rowsAtATime: Int): Iterator[InternalRow] = {
    val (full, empty) = (new UnsafeRowWriter(2), new UnsafeRowWriter(2))
    // Not null: Spark measures its batch after each row, and Arrow then goes over all the null lists at its end.
    val emptyArray = new Array[Byte](8)
    empty.reset()
    empty.setNullAt(0)
    empty.write(1, emptyArray)
    reader.arrow.flatMap { batch =>
      full.reset()
      full.write(0, batch.bytes, 0, batch.length)
      full.write(1, emptyArray)
      val padding = math.min(rowsAtATime.toLong * batch.length / BytesAtATime, batch.rows - 1L)
      Iterator.single[InternalRow](full.getRow) ++ Iterator.fill(padding.toInt)(empty.getRow)
    }
  }
}
