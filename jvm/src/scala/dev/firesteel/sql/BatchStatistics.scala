package dev.firesteel.sql

import dev.firesteel.ffi.{BlobColumn, FlatColumn, IntColumn}

/** Each top-level column's null count, and its least and greatest [[SortKeys sort key]], in one batch.
  *
  * They are the first two columns of the batch, so only a scan with a filter decodes them.
  */
private[sql] final class BatchStatistics {
  val nullCounts: IntColumn = new IntColumn
  val bounds: BlobColumn = new BlobColumn

  def columns: Seq[FlatColumn] = Seq(nullCounts, bounds)

  def nullCount(ordinal: Int): Int = nullCounts.values(ordinal)
  def least(ordinal: Int): Array[Byte] = bounds.bytesOf(bounds.entryOf(ordinal * 2))
  def greatest(ordinal: Int): Array[Byte] = bounds.bytesOf(bounds.entryOf(ordinal * 2 + 1))

}

private[sql] object BatchStatistics {
  final val Columns = 2
}
