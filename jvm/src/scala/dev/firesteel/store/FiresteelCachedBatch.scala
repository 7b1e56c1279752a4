package dev.firesteel.store

import dev.firesteel.ffi.{BatchBytes, FiledBatch}
import org.apache.spark.sql.columnar.CachedBatch

/** One batch of a cached DataFrame. Only a native scan is given one whose bytes are not on the heap. */
private[firesteel] sealed abstract class EncodedBatch(val numRows: Int, val sizeInBytes: Long, val bytes: BatchBytes)
    extends Serializable {
  def filed: FiledBatch = FiledBatch(numRows, sizeInBytes, bytes.asInstanceOf[BatchBytes.Whole])
}

/** Apart from [[EncodedBatch]], so that the store loads without Spark SQL. `sizeInBytes` is the decoded size. */
private[firesteel] final class FiresteelCachedBatch(rows: Int, decodedBytes: Long, encoded: BatchBytes)
    extends EncodedBatch(rows, decodedBytes, encoded)
    with CachedBatch

private[firesteel] object FiresteelCachedBatch {
  def of(batch: FiledBatch): FiresteelCachedBatch =
    new FiresteelCachedBatch(batch.rows, batch.decodedBytes, batch.bytes)
}
