package dev.firesteel.store.files

import java.io.File

import scala.util.Try

/** Something that was learned by reading a source file, such as its schema.
  *
  * It is stored as an entry with no batches, so it is charged, evicted, forgotten and swept like the file's rows.
  *
  * @param readNanos what learning it took
  */
private[firesteel] final case class Note(text: String, readNanos: Long)

private[firesteel] object Note {

  /** In the place of a split's start. */
  final val Start = 999999999999999999L

  /** The longest text that an index can hold in one piece, whatever its characters. */
  private final val MostChars = 16000

  def find(folder: FileFolder, file: Long, version: String, key: String): Option[Note] =
    named(folder, file, key).collectFirst { case (entry, name) if name.version == version => entry }.flatMap { entry =>
      entry.setLastModified(System.currentTimeMillis)
      Try(EntryIndex.read(entry)).toOption.map(index => Note(index.columns.map(_.id).mkString, index.readNanos))
    }

  /** It replaces any other under that key. */
  def keep(folder: FileFolder, writer: EntryWriter, id: SplitId, key: String, source: String, note: Note): Unit =
    try {
      folder.remove(named(folder, id.file, key).map(_._1))
      val pieces = note.text.grouped(MostChars).map(EntryColumn(_, 0)).toVector
      writer.publish(id, EntryIndex(key, source, Long.MaxValue, note.readNanos, pieces.size, pieces, writer.finish()))
    } finally writer.close()

  private def named(folder: FileFolder, file: Long, key: String): Seq[(File, EntryName)] =
    folder.entriesOf(file).filter { case (_, name) => name.start == Start && name.key == key }
}
