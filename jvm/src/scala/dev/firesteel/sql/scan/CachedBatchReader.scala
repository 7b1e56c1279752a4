package dev.firesteel.sql.scan

import dev.firesteel.serializer.FiresteelCachedBatch
import dev.firesteel.sql.{BatchStatistics, PackedValue, SqlColumnLayout}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

/** A column to read: its ordinal in the cache, and where its flat columns start in each batch. */
private[firesteel] final case class SelectedColumn(dataType: DataType, ordinal: Int, firstFlatColumn: Int) {
  def flatColumns: Range = firstFlatColumn until firstFlatColumn + SqlColumnLayout.stored(dataType).width
}

private[firesteel] object SelectedColumn {
  def all(types: Seq[DataType]): IndexedSeq[SelectedColumn] = {
    val starts = types.toVector.map(SqlColumnLayout.stored(_).width).scanLeft(BatchStatistics.Columns)(_ + _)
    types.toVector.zipWithIndex.map { case (dataType, ordinal) => SelectedColumn(dataType, ordinal, starts(ordinal)) }
  }
}

/** Decodes only the selected columns of one partition's batches. A result is valid until the next batch. */
private[firesteel] final class CachedBatchReader(selection: Seq[SelectedColumn]) {
  private[this] val loader = new VectorLoader
  private[this] val vectors =
    selection
      .map(column => new CachedVector(SqlColumnLayout.stored(column.dataType), column.firstFlatColumn, loader))
      .toArray
  private[this] val byOrdinal = selection.map(_.ordinal).zip(vectors).toMap
  private[this] val withDescendants = vectors.flatMap(_.withDescendants)
  private[this] val decoded = new ColumnarBatch(vectors.toArray[ColumnVector])
  private[this] var kept = Array.emptyIntArray

  /** Rows are laid out from runs of items, which dropping a row would break. */
  private[this] val hasItems = withDescendants.exists(_.layout.hasItems)

  /** What is nested in a column is decoded when it is first asked for, which may be never. */
  def vectorsOf(batch: CachedBatch): ColumnarBatch = decode(batch, vectors, mayDropRows = true)

  def decodeWhole(batch: CachedBatch): ColumnarBatch = decode(batch, withDescendants, mayDropRows = !hasItems)

  private def decode(batch: CachedBatch, now: Array[CachedVector], mayDropRows: Boolean): ColumnarBatch = {
    val (table, tests) = batch match {
      case tested: FilteredBatch => (tested.table, tested.tests)
      case whole => (whole.asInstanceOf[FiresteelCachedBatch], Nil)
    }
    val rows = table.numRows
    loader.begin(table)
    vectors.foreach(_.beginBatch(rows))
    if (loader.copiesWholeBatch) loader.load(withDescendants)
    val passing = if (tests.isEmpty) rows else narrow(rows, tests)
    // Closing the gaps costs more than Spark saves on a few rows.
    val drops = passing == 0 || mayDropRows && passing < rows - rows / 4
    if (passing == 0) vectors.foreach(_.skipBatch())
    else {
      loader.load(now)
      if (drops) vectors.foreach(_.keepOnly(kept, passing))
    }
    if (!withDescendants.exists(_.isPending)) table.done()
    decoded.setNumRows(if (drops) passing else rows)
    decoded
  }

  /** Leaves the rows that may pass in `kept`, and returns how many they are. */
  private def narrow(rows: Int, tests: Seq[(Int, RowPredicate)]): Int = {
    if (kept.length < rows) kept = new Array[Int](rows)
    java.util.Arrays.setAll(kept, (row: Int) => row)
    tests.foldLeft(rows) { case (count, (ordinal, test)) =>
      byOrdinal.get(ordinal).filter(_ => count > 0).fold(count)(vector => test.narrow(vector.loaded, kept, count))
    }
  }

  def rows(batches: Iterator[CachedBatch]): Iterator[InternalRow] = new scala.collection.AbstractIterator[InternalRow] {
    private[this] val layOut = if (selection.forall(hasEncoder)) new UnsafeBatchRows(vectors) else projected
    private[this] var row = 0
    private[this] var end = 0

    override def hasNext: Boolean = row < end || advance()

    override def next(): InternalRow = {
      if (!hasNext) throw new NoSuchElementException("End of cached partition")
      row += 1
      layOut(row - 1)
    }

    private def advance(): Boolean = {
      while (row == end && batches.hasNext) {
        end = decodeWhole(batches.next()).numRows
        if (end > 0) layOut.beginBatch(end)
        row = 0
      }
      row < end
    }
  }

  private def hasEncoder(column: SelectedColumn) = SqlColumnLayout.of(column.dataType).exists(UnsafeEncoder.takes)

  private def projected: BatchRows = new BatchRows {
    private[this] val project = UnsafeProjection.create(selection.zipWithIndex.map { case (column, ordinal) =>
      PackedValue.restored(column.dataType, ordinal)
    })

    override def apply(row: Int): InternalRow = project(decoded.getRow(row))
  }
}
