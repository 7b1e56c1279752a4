package dev.firesteel.sql.plan

import java.io.{DataOutputStream, OutputStream}

import dev.firesteel.ffi.EncodedColumns
import dev.firesteel.serializer.FiresteelCachedBatch
import dev.firesteel.sql.program.ScanProgram
import dev.firesteel.sql.scan.CachedBatchReader
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.SQLExecution

/** Brings a table to the driver's Python. Spark copies a task's result many times, so batches travel encoded. */
private[firesteel] object ArrowCollect {
  private type Batch = (Int, Long, Array[Byte])

  /** Writes each batch as its partition, its length and its Arrow buffers. Partitions come in the order that they end.
    *
    * @param batches made of encoded [[ArrowBatches]]
    */
  def write(batches: Dataset[_], stream: OutputStream): Unit = {
    val (query, out) = (batches.queryExecution, new DataOutputStream(stream))
    val types = query.analyzed.children.head.output.map(_.dataType)
    val program = ScanProgram.reading(types, types.indices)
    def send(partition: Int, received: Array[Batch]): Unit = {
      val encoded = received.iterator.map { case (rows, decodedBytes, bytes) =>
        new FiresteelCachedBatch(rows, decodedBytes, new EncodedColumns.OnHeap(bytes, 0, bytes.length))
      }
      val reader = new CachedBatchReader(program, encoded)
      try
        for (batch <- reader.arrow) {
          out.writeInt(partition)
          out.writeInt(batch.length)
          out.write(batch.bytes, 0, batch.length)
        }
      finally reader.close()
    }
    // Spark's name for the action, which listeners see.
    SQLExecution.withNewExecutionId(query, Some("collectAsArrowToPython")) {
      val rows = query.executedPlan.execute()
      rows.context.runJob(rows, (all: Iterator[InternalRow]) => all.map(batchIn).toArray, send _)
    }
  }

  private[plan] def rowOf(batch: CachedBatch): InternalRow = {
    val own = batch.asInstanceOf[FiresteelCachedBatch]
    val row = InternalRow(own.numRows, own.sizeInBytes, own.columns.toArray)
    own.done()
    row
  }

  private def batchIn(row: InternalRow): Batch = (row.getInt(0), row.getLong(1), row.getBinary(2))
}
