package dev.firesteel.sql.files

import scala.collection.mutable

import dev.firesteel.conf.Compression
import dev.firesteel.ffi.{BatchBytes, FiledBatch}
import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.sql.write.CachedBatchWriter
import dev.firesteel.store.FiresteelCachedBatch
import dev.firesteel.store.files.{Entry, EntryColumn}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType

/** Entries of one split that have the same batches, and between them every column of a scan.
  *
  * @param places each column's entry, and its ordinal there
  */
private[files] final class KeptSplit private (val entries: Seq[Entry], places: Seq[(Entry, Int)]) {
  def unsound: Seq[Entry] =
    entries.filterNot(entry => entry.isSound(places.collect { case (`entry`, ordinal) => ordinal }))

  /** About what the source would take. Text must be split into values whichever are wanted. */
  def readNanos(isColumnar: Boolean): Long =
    if (!isColumnar) entries.map(_.index.readNanos).min
    else places.map { case (entry, _) => entry.index.readNanos / entry.index.columnsRead }.sum

  /** With the partition's values as further columns. They are valid while the entries are open. */
  def batches(values: InternalRow, types: Seq[DataType]): Iterator[FiresteelCachedBatch] = {
    val used = places.map(_._1).distinct
    val firsts = types.toVector.scanLeft(0)(_ + SqlColumnLayout.stored(_).width)
    val fields = places.map { case (entry, ordinal) =>
      BatchBytes.Place(
        used.indexOf(entry),
        ordinal,
        entry.firstFlatColumns(ordinal),
        entry.index.columns(ordinal).width
      )
    } ++ types.indices.map(ordinal =>
      BatchBytes.Place(used.size, ordinal, firsts(ordinal), firsts(ordinal + 1) - firsts(ordinal))
    )
    val constants = mutable.Map.empty[Int, FiledBatch]
    def repeated(rows: Int) = {
      val writer = new CachedBatchWriter(types.zipWithIndex, rows, Long.MaxValue / rows, Compression.Auto)
      writer.fromRows(Iterator.fill(rows)(values)).next().asInstanceOf[FiresteelCachedBatch].filed
    }
    entries.head.batches.iterator.map(_.rows).zipWithIndex.map { case (rows, number) =>
      val stored = used.map(entry => entry.batches(number) -> entry.firstFlatColumns.last)
      val parts =
        if (types.isEmpty) stored else stored :+ (constants.getOrElseUpdate(rows, repeated(rows)) -> firsts.last)
      val joined = new BatchBytes.Joined(parts.map { case (batch, width) => batch.bytes -> width }, fields)
      new FiresteelCachedBatch(rows, math.max(parts.map(_._1.decodedBytes).sum, rows.toLong), joined)
    }
  }
}

private[files] object KeptSplit {
  def among(entries: Seq[Entry], columns: Seq[EntryColumn]): Option[KeptSplit] =
    aligned(entries).find(missingFrom(_, columns).isEmpty).map { group =>
      // Those that hold most of the columns come first, so that few are needed.
      val wanted = columns.toSet
      val homes = group
        .sortBy(_.index.columns.count(wanted))
        .flatMap { entry =>
          entry.index.columns.zipWithIndex.map { case (column, ordinal) => column -> (entry -> ordinal) }
        }
        .toMap
      val places = columns.map(homes)
      new KeptSplit(if (places.isEmpty) group.take(1) else places.map(_._1).distinct, places)
    }

  /** The ordinals of the fewest columns that a new entry would need to complete some of these, and the sizes of their batches. */
  def gapIn(entries: Seq[Entry], columns: Seq[EntryColumn]): (Seq[Int], Seq[Int]) = {
    val gaps = aligned(entries).map(group => missingFrom(group, columns) -> group.head.batches.map(_.rows))
    // With none of the columns, other batches are no guide: they may have been cut short by wider ones.
    ((columns.indices -> Nil) +: gaps).minBy(_._1.size)
  }

  private def aligned(entries: Seq[Entry]) = entries.groupBy(_.batches.map(_.rows)).values.toList

  private def missingFrom(group: Seq[Entry], columns: Seq[EntryColumn]): Seq[Int] = {
    val held = group.flatMap(_.index.columns).toSet
    columns.indices.filterNot(ordinal => held(columns(ordinal)))
  }
}
