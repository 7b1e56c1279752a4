package dev.firesteel.columnar

import dev.firesteel.bridge.{Batch, ColumnGroup}
import dev.firesteel.serializer.SqlTable

/** Decodes vectors from the batch that a scan has come to. */
private[columnar] final class VectorLoader {
  private[this] var table: SqlTable = _

  def begin(next: SqlTable): Unit = {
    if (table != null) table.done()
    table = next
  }

  def decodedBytes: Long = table.sizeInBytes

  /** Each native call copies a batch that is on the heap, so there it pays to make only one. */
  def copiesWholeBatch: Boolean = table.columns.isInstanceOf[Batch.OnHeap]

  /** In one native call. A parent must come before its children, since it knows their length. */
  def load(vectors: Array[CachedVector]): Unit = {
    val pending = vectors.filter(_.isPending)
    if (pending.nonEmpty) {
      new ColumnGroup(pending.flatMap(_.columns), pending.flatMap(_.indexes)).decode(table.columns)
      pending.foreach(_.refresh())
    }
  }
}
