package dev.firesteel.serializer

import dev.firesteel.ffi.EncodedColumns
import org.apache.spark.sql.columnar.CachedBatch

/** Columns that are already encoded, and so become a frame of a block as they are.
  *
  * One that is read from a block is a view of it, and a new one is a view of its writer's columns. If nobody is `done`
  * with the view by the time its stream closes or its writer goes on, it takes a copy.
  */
private[firesteel] sealed abstract class EncodedBatch(
    val numRows: Int,
    val sizeInBytes: Long,
    private var batch: EncodedColumns
) extends Serializable {
  @transient private var wanted = true

  def columns: EncodedColumns = batch

  def done(): Unit = wanted = false

  private[serializer] def isWanted: Boolean = wanted

  def detach(): Unit = if (wanted && !batch.isInstanceOf[EncodedColumns.OnHeap]) batch = batch.copy()

  protected def writeReplace(): AnyRef = {
    if (!batch.isInstanceOf[EncodedColumns.OnHeap]) batch = batch.copy()
    this
  }
}

/** Apart from [[EncodedBatch]], so that the serializer loads without Spark SQL. `sizeInBytes` is the decoded size. */
private[firesteel] final class FiresteelCachedBatch(rows: Int, bytes: Long, encoded: EncodedColumns)
    extends EncodedBatch(rows, bytes, encoded)
    with CachedBatch
