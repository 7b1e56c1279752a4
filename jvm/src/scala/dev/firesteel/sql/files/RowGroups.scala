package dev.firesteel.sql.files

import dev.firesteel.sql.files.SourceFormat.RowGroup
import org.apache.spark.sql.execution.datasources.PartitionedFile

/** Cuts a split of a Parquet or ORC file into its row groups.
  *
  * Spark cuts files by the size of the whole scan, so an append moves the cuts in the older files. Their row groups stay.
  */
private[files] object RowGroups {

  /** Each piece reads the footer again when it is filled, so a file may have one for this many bytes, or else a few. */
  private final val LeastBytes = 16L << 20
  private final val Few = 4

  /** Whether it is all of a small file. One with a single row group has that same range when it is cut. */
  def isNeverCut(split: PartitionedFile): Boolean =
    split.start == 0 && split.length == split.fileSize && split.fileSize <= LeastBytes

  /** A range and the rows for each of the split's groups. None if there are too many, or it is in doubt which are its own. */
  def cut(split: PartitionedFile, groups: Seq[RowGroup]): Option[Seq[(PartitionedFile, Long)]] = {
    val (marks, size, end) = (groups.map(_.mark), split.fileSize, split.start + split.length)
    val bounds = 0L +: marks.zip(marks.drop(1)).map { case (one, next) => (one + next) / 2 } :+ size
    // A reader may reckon a mark a little differently.
    def isClear(bound: Long) =
      bound == 0 || bound >= size || marks.forall(mark => (mark - bound).abs > size / 10000 + 64)
    val isPlain = marks == marks.sorted && marks.forall(_ < size) && (bounds :+ split.start :+ end).forall(isClear)
    if (groups.size > math.max(size / LeastBytes, Few.toLong) || !isPlain) None
    else
      Some(groups.zipWithIndex.collect {
        case (group, at) if group.mark >= split.start && group.mark < end =>
          split.copy(start = bounds(at), length = bounds(at + 1) - bounds(at)) -> group.rows
      })
  }

  def print(groups: Seq[RowGroup]): String = groups.map(group => s"${group.mark} ${group.rows}").mkString(" ")

  def parse(text: String): Seq[RowGroup] =
    text.split(' ').filter(_.nonEmpty).map(_.toLong).grouped(2).map(pair => RowGroup(pair(0), pair(1))).toVector
}
