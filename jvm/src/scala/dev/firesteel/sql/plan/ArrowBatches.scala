package dev.firesteel.sql.plan

import java.io.ByteArrayOutputStream

import dev.firesteel.conf.Compression
import dev.firesteel.sql.program.ScanProgram
import dev.firesteel.sql.scan.{ArrowShape, CachedBatchReader}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeReference, AttributeSet}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, UnaryNode}
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy, UnaryExecNode}
import org.apache.spark.sql.types.{BinaryType, StructType}

/** Each partition of its child as a stream in Arrow's IPC format, with a piece of that stream in each row.
  *
  * Spark's own transfer carries the pieces to a Python worker, where the package joins them for `mapInArrow`.
  */
private[firesteel] final case class ArrowBatches(output: Seq[Attribute], child: LogicalPlan) extends UnaryNode {
  override def producedAttributes: AttributeSet = outputSet
  override lazy val references: AttributeSet = child.outputSet
  override protected def withNewChildInternal(newChild: LogicalPlan): LogicalPlan = copy(child = newChild)
}

private[firesteel] object ArrowBatches extends SparkStrategy {

  /** Spark sends a worker a set number of rows at a time, however large, so the pieces are sized to make this much. */
  private final val BytesAtATime = 16 << 20

  /** Smaller pieces would cost more than Spark's conversion of the rows. */
  private final val LeastPieceBytes = 64
  private final val MostRowsAtATime = 1 << 20

  def of(data: Dataset[_]): Option[LogicalPlan] = {
    val rowsAtATime = data.sparkSession.sessionState.conf.arrowMaxRecordsPerBatch
    // A query of its own, since one that has looked for its caches never looks again.
    def withCaches = data.toDF().queryExecution.withCachedData
    if (rowsAtATime <= 0 || rowsAtATime > MostRowsAtATime || !ArrowHandOver.suits(data, withCaches)) None
    else Some(ArrowBatches(Seq(AttributeReference("piece", BinaryType)()), data.queryExecution.analyzed))
  }

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case ArrowBatches(output, child) => Seq(ArrowBatchesExec(output, None, planLater(child)))
    case _ => Nil
  }

  private[plan] def bytesOf(write: ByteArrayOutputStream => Unit): Array[Byte] = {
    val out = new ByteArrayOutputStream
    write(out)
    out.toByteArray
  }

  private[plan] def pieceBytes(shape: ArrowShape): Int = math.max(BytesAtATime / shape.maxRows, LeastPieceBytes)
}

/** @param columns those of the child that Spark planned, if a native scan has taken its place */
private[firesteel] final case class ArrowBatchesExec(
    output: Seq[Attribute],
    columns: Option[StructType],
    child: SparkPlan
) extends UnaryExecNode {
  override def producedAttributes: AttributeSet = outputSet
  override protected def stringArgs: Iterator[Any] = Iterator.empty
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)

  /** With the columns that Spark has planned, whose nullability a native scan need not keep. */
  private[plan] def beforeNativeScan: SparkPlan = {
    val marked = copy(columns = Some(child.schema))
    marked.copyTagsFrom(this)
    marked
  }

  /** Spark's operator above reads Arrow's settings only now, or in its tasks, and so the batches must follow suit. */
  override protected def doExecute(): RDD[InternalRow] = {
    val (rowsOnDriver, hasLargeText) = (conf.arrowMaxRecordsPerBatch, conf.arrowUseLargeVarTypes)
    val (fields, zone) = (columns.getOrElse(child.schema), conf.sessionLocalTimeZone)
    val schema = ArrowBatches.bytesOf(SparkArrow.writeSchema(fields, zone, hasLargeText, _))
    val ifEmpty = ArrowBatches.bytesOf(SparkArrow.writeEmptyPartition(fields, zone, hasLargeText, rowsOnDriver, _))
    val stream = (reader: CachedBatchReader) => {
      val shape = new ArrowShape(SparkArrow.rowsForWorker(rowsOnDriver), SparkArrow.bytesForWorker(), hasLargeText)
      val pieces = reader.arrow(shape).flatMap(_.pieces(ArrowBatches.pieceBytes(shape)))
      def batches = if (pieces.hasNext) pieces else Iterator.single(ifEmpty)
      (Iterator.single(schema) ++ batches).map(InternalRow(_))
    }
    child match {
      case scan: NativeScanExec if scan.pipeline.onlySelects => scan.execute(stream)
      case _ =>
        val types = child.output.map(_.dataType).toVector
        val program = ScanProgram.reading(types, types.indices)
        ArrowHandOver.encoded(child, Compression.None).mapPartitions(all => stream(new CachedBatchReader(program, all)))
    }
  }
}
