package dev.firesteel.sql.plan

import java.io.{DataOutputStream, OutputStream}
import java.nio.channels.Channels
import java.util.UUID

import scala.collection.mutable

import dev.firesteel.conf.Compression
import dev.firesteel.ffi.BatchBytes
import dev.firesteel.sql.program.ScanProgram
import dev.firesteel.sql.scan.{ArrowShape, CachedBatchReader}
import dev.firesteel.store.FiresteelCachedBatch
import dev.firesteel.util.HumanFormat
import org.apache.arrow.vector.ipc.message.IpcOption
import org.apache.arrow.vector.ipc.{ArrowStreamWriter, WriteChannel}
import org.apache.spark.SparkException
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.columnar.InMemoryRelation

/** Runs a query, and writes what PySpark reads for `toArrow` and `toPandas`: an Arrow stream, and its batches' order.
  *
  * Spark copies a task's result many times, so the batches travel encoded, and are decoded here as they arrive.
  */
private[firesteel] final class ArrowCollect private (data: Dataset[_]) extends (OutputStream => Unit) {
  import ArrowCollect._

  private val (query, spark) = (data.queryExecution, data.sparkSession.sparkContext)
  private val conf = data.sparkSession.sessionState.conf
  private val (zone, hasLargeText) = (conf.sessionLocalTimeZone, SparkArrow.collectsLargeText(conf))
  private val shape = new ArrowShape(conf.arrowMaxRecordsPerBatch, Long.MaxValue, hasLargeText)
  private val program = ScanProgram.reading(data.schema.map(_.dataType), data.schema.indices)
  private val limit = spark.getConf.getSizeAsBytes(LimitKey, "1g")
  private val jobTag = s"firesteel-${UUID.randomUUID()}"

  /** The partition of each batch that has been written. */
  private val partitions = mutable.ArrayBuffer.empty[Int]
  @volatile private var bytes = 0L

  /** The action has Spark's name for it, which listeners see. */
  override def apply(out: OutputStream): Unit = SQLExecution.withNewExecutionId(query, Some("collectAsArrowToPython")) {
    SparkArrow.writeSchema(data.schema, zone, hasLargeText, out)
    try {
      query.executedPlan.resetMetrics()
      spark.addJobTag(jobTag)
      spark.runJob(encoded(), (all: Iterator[Batch]) => all.toArray, send(_: Int, _: Array[Batch], out))
    } catch {
      case _: SparkException if isTooLarge => // It was cancelled for that.
    } finally {
      ArrowStreamWriter.writeEndOfStream(new WriteChannel(Channels.newChannel(out)), IpcOption.DEFAULT)
      val order = new DataOutputStream(out)
      (partitions.size +: partitions.indices.sortBy(partitions)).foreach(order.writeInt)
    }
    if (isTooLarge)
      throw new SparkException(
        s"Total size of serialized results, as Arrow batches, is bigger than $LimitKey (${HumanFormat.bytes(limit)})"
      )
  }

  /** Spark's own guard sees only the encoded bytes, which may be a thousandth of what Python would have to hold. */
  private def isTooLarge = limit > 0 && bytes > limit

  private def encoded(): RDD[Batch] = {
    // Until it is executed, an adaptive plan has not settled on its scan.
    val rows = ArrowHandOver.encoded(query.executedPlan, Compression.Auto)
    Plans.collectFirst(query.executedPlan) { case CachedTable(table) => table } match {
      case Some(table) if query.optimizedPlan.isInstanceOf[InMemoryRelation] =>
        val scanned = table.scan.longMetric("numOutputRows")
        table.batches(program).map { batch =>
          scanned.add(batch.numRows.toLong)
          forTravel(batch)
        }
      case _ => rows.map(forTravel)
    }
  }

  private def send(partition: Int, received: Array[Batch], out: OutputStream): Unit = if (!isTooLarge) {
    val batches = received.iterator.map { case (rows, decodedBytes, encoded) =>
      new FiresteelCachedBatch(rows, decodedBytes, new BatchBytes.OnHeap(encoded))
    }
    val reader = new CachedBatchReader(program, batches)
    try {
      val messages = reader.arrow(shape)
      while (!isTooLarge && messages.hasNext) {
        val message = messages.next()
        bytes += message.length
        if (isTooLarge) spark.cancelJobsWithTag(jobTag)
        else {
          message.pieces(PieceBytes).foreach(out.write(_))
          partitions += partition
        }
      }
    } finally reader.close()
  }
}

private[firesteel] object ArrowCollect {
  private type Batch = (Int, Long, Array[Byte])

  private final val LimitKey = "spark.driver.maxResultSize"
  private final val PieceBytes = 128 << 10

  private object Plans extends AdaptiveSparkPlanHelper

  def of(data: Dataset[_]): Option[ArrowCollect] = {
    // Only Spark can tell how large its compressed batches are, which is what its guard then counts.
    val codec = data.sparkSession.sessionState.conf.getConfString("spark.sql.execution.arrow.compression.codec", "none")
    val suits = codec.equalsIgnoreCase("none") && ArrowHandOver.suits(data, data.queryExecution.optimizedPlan)
    if (suits) Some(new ArrowCollect(data)) else None
  }

  private def forTravel(batch: CachedBatch): Batch = {
    val own = batch.asInstanceOf[FiresteelCachedBatch]
    (own.numRows, own.sizeInBytes, own.filed.bytes.toArray)
  }
}
