package dev.firesteel.sql.files

import dev.firesteel.store.files.EntryColumn
import org.apache.spark.sql.catalyst.InternalRow

/** How a scan reads each of its splits. It travels inside tasks, and each task has a copy of its own. */
private[files] trait FileReading[S] extends Serializable {
  def placeOf(split: S): SplitPlace

  /** Qualified. */
  def pathOf(split: S): String

  /** Throws unless this user can read the file. */
  def look(split: S): Original

  /** The same for the files that delete its rows, which `pieces` then need not wait for. Several threads may call these two. */
  def lookAtDeletes(split: S): Unit

  /** All of it, as Spark would read it. */
  def whole(split: S): Piece

  /** The same rows, cut where they would be however the scan was split. */
  def pieces(split: S, file: KeptFile): Seq[Piece]
}

/** @param shownPath as `input_file_name()` gives it */
private[files] final case class SplitPlace(shownPath: String, start: Long, length: Long)

/** A range of a file that has entries of its own. Its methods may throw whatever its source does. */
private[files] abstract class Piece(val start: Long, val length: Long) {

  /** Of all but the file, the range, the filters and the deletes that can change its rows. */
  def key: String

  /** Of the deletes that its readers apply, if it has any. */
  def deletes: Option[String] = None

  /** The scan's first columns. `constants` has the values of the rest. */
  def columns: IndexedSeq[EntryColumn]
  def constants: InternalRow

  /** If the last of `columns` marks the deleted rows, the reader of that column alone. */
  def mask: Option[PieceReader] = None

  /** Whether `planned` may leave out some rows. */
  def isFiltered: Boolean

  /** Set if the rows of `planned` may be kept for a scan with the same columns and filters. */
  def filtersKey: Option[String]

  /** The query's own reader. */
  def planned: PieceReader

  /** The same with no filter, if a query that filters its rows gets the same answer. */
  def unfiltered: Option[PieceReader]

  /** Whether each column is read apart from the others, and filters only skip rows. */
  def isColumnar: Boolean

  /** For text, a reader that fails unless that is so. */
  def strict: Option[PieceReader] = None

  /** Throws `NotKept` if the file itself shows that it must not be kept. */
  def beforeKeeping(): Unit = ()

  /** Throws unless this user may decrypt the file. Reading its bytes does not prove that. */
  def requireKeys(): Unit = ()
}
