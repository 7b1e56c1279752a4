package dev.firesteel.sql.write

import dev.firesteel.conf.Compression
import dev.firesteel.ffi.{BatchBytes, FlatColumnGroup, LongColumn}
import dev.firesteel.sql.{PackedValue, SqlColumnLayout}
import dev.firesteel.store.FiresteelCachedBatch
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.{InterruptibleIterator, TaskContext}

/** Turns one partition into encoded batches, each of which ends at `maxRows` rows or just past `maxBytes`.
  *
  * @param columns the type of each, and its ordinal in the input
  * @param sizes the most rows of each of the first batches, so that they line up with some others
  */
private[firesteel] final class CachedBatchWriter(
    columns: Seq[(DataType, Int)],
    maxRows: Int,
    maxBytes: Long,
    compression: Compression,
    sizes: Iterator[Int] = Iterator.empty
) {
  import CachedBatchWriter._

  private[this] val (types, ordinals) = columns.unzip
  private[this] val progress = new BatchProgress
  private[this] val builders =
    types.map(dataType => new VectorBuilder(SqlColumnLayout.stored(dataType), progress)).toVector
  private[this] val group = new FlatColumnGroup(builders.flatMap(_.columns).toArray, builders.flatMap(_.roles).toArray)
  private[this] val rowBytes = builders.map(_.layout.fixedBytes.toLong).sum
  private[this] var rows = 0
  private[this] var lastRow = maxRows

  /** Three for each column, which the native library adds to a batch as its next flat column. */
  private[this] val statistics = new LongColumn
  private[this] val statisticsGroup = new FlatColumnGroup(Array(statistics), Array(group.columns.length))
  private[this] var written = TableTotals.empty(columns.size)

  /** Of the batches so far. */
  def totals: TableTotals = written

  def fromRows(input: Iterator[InternalRow]): Iterator[CachedBatch] = {
    val appender = RowAppender.generate(builders.zip(ordinals))
    val packed = PackedValue.whereUnknown(types, input)
    batches { () =>
      while (!isFull && packed.hasNext) {
        appender.append(packed.next())
        rows += 1
      }
    }
  }

  def fromVectors(input: Iterator[ColumnarBatch]): Iterator[CachedBatch] = {
    val (flat, others) = builders.zip(ordinals).partition(_._1.layout.isFlat)
    lazy val appender = RowAppender.generate(others)
    var source: ColumnarBatch = null
    var (taken, available) = (0, 0)
    // A dictionary lets a small vector hold huge values, so runs start short and follow the rows' size.
    var run = FirstRun
    batches { () =>
      while (!isFull && (taken < available || input.hasNext)) {
        if (taken == available) {
          source = input.next()
          progress.era += 1
          taken = 0
          available = source.numRows
        }
        val (start, count) = (taken, math.min(math.min(available - taken, lastRow - rows), run))
        val (batch, before) = (source, bytes)
        val byColumn = others.forall { case (builder, ordinal) =>
          VectorCopy.takes(batch.column(ordinal), builder.layout)
        }
        for ((builder, ordinal) <- if (byColumn) flat ++ others else flat)
          VectorCopy(batch.column(ordinal), start, start + count, builder)
        if (!byColumn) append(appender, batch, start, start + count)
        taken += count
        rows += count
        if (count > 0) run = math.min(maxBytes * count / (bytes - before + 1) + 1, maxRows.toLong).toInt
      }
    }
  }

  private def append(appender: RowAppender, batch: ColumnarBatch, start: Int, end: Int): Unit = {
    var row = start
    while (row < end) {
      appender.append(batch.getRow(row))
      row += 1
    }
  }

  private def bytes: Long = progress.bytes + rows * rowBytes

  private def isFull: Boolean = rows >= lastRow || bytes >= maxBytes

  // Not every source looks whether its task has been killed.
  private def batches(fill: () => Unit): Iterator[CachedBatch] = {
    val all = Iterator.continually { begin(); fill() }.takeWhile(_ => rows > 0).map(_ => finish())
    Option(TaskContext.get()).fold(all)(new InterruptibleIterator(_, all))
  }

  private def begin(): Unit = {
    builders.foreach(_.reset())
    rows = 0
    lastRow = if (sizes.hasNext) sizes.next() else maxRows
    progress.bytes = 0
    progress.era += 1
  }

  private def finish(): CachedBatch = {
    builders.foreach(_.finish())
    val textBytes = builders.map(_.textBytes)
    val encoded = group.encode(compression) { encoded =>
      if (builders.nonEmpty) statisticsGroup.decode(encoded)
      encoded.toArray
    }
    written += TableTotals(rows.toLong, builders.indices.map(column => totalsOf(column, textBytes(column))).toVector)
    new FiresteelCachedBatch(rows, bytes, new BatchBytes.OnHeap(encoded))
  }

  private def totalsOf(column: Int, textBytes: Long) = {
    val nulls = statistics.values(3 * column)
    if (nulls == rows) ColumnTotals(nulls, 0, Long.MaxValue, Long.MinValue)
    else ColumnTotals(nulls, textBytes, statistics.values(3 * column + 1), statistics.values(3 * column + 2))
  }
}

private[firesteel] object CachedBatchWriter {
  private final val MaxBytes = 4L << 20
  private final val BytesPerColumn = 256L << 10
  private final val FirstRun = 8

  // Columns are encoded one at a time, and a larger one would outgrow the buffers that a thread keeps.
  def forTable(types: Seq[DataType], maxRows: Int, compression: Compression): CachedBatchWriter =
    new CachedBatchWriter(
      types.zipWithIndex,
      maxRows,
      math.min(math.max(types.size, 4) * BytesPerColumn, MaxBytes),
      compression
    )

  def forFiles(columns: Seq[(DataType, Int)], compression: Compression, sizes: Seq[Int]): CachedBatchWriter =
    new CachedBatchWriter(columns, 8192, MaxBytes, compression, sizes.iterator)
}
