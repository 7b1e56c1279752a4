package dev.firesteel.sql.scan

import dev.firesteel.ffi.{EncodedColumns, FlatColumnGroup}
import dev.firesteel.serializer.FiresteelCachedBatch

/** Decodes vectors from the batch that a scan has come to. */
private[sql] final class VectorLoader {
  private[this] var table: FiresteelCachedBatch = _

  def begin(next: FiresteelCachedBatch): Unit = {
    if (table != null) table.done()
    table = next
  }

  def decodedBytes: Long = table.sizeInBytes

  /** Each native call copies a batch that is on the heap, so there it pays to make only one. */
  def copiesWholeBatch: Boolean = table.columns.isInstanceOf[EncodedColumns.OnHeap]

  /** In one native call. A parent must come before its children, since it knows their length. */
  def load(vectors: Array[CachedVector]): Unit = {
    val pending = vectors.filter(_.isPending)
    if (pending.nonEmpty) {
      new FlatColumnGroup(pending.flatMap(_.columns), pending.flatMap(_.indexes)).decode(table.columns)
      pending.foreach(_.refresh())
    }
  }
}
