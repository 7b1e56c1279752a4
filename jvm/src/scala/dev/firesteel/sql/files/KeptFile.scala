package dev.firesteel.sql.files

import java.io.File

import dev.firesteel.store.files.{Digest, EntryName, EntryWriter, FileFolder, NotKept, Note, SplitId}
import dev.firesteel.util.Redaction

/** One version of a source file, and what this machine's folder has of it. It throws `NotKept`, or the folder's `IOException`.
  *
  * @param idleSince set if more of it may be kept, at the cost of entries that have not been used since then
  * @param first proves that this user can read it
  * @param look sees it again
  */
private[files] final class KeptFile(
    val keeping: Keeping,
    path: String,
    idleSince: Either[NotKept, Long],
    first: => Original,
    look: () => Original
) {
  val folder: FileFolder = FileFolder.open(keeping.place)
  val source: String = Redaction.withoutPassword(path)

  private val id = Digest.ofFile(keeping.user, path)
  private val original = NotKept.ifFails(first)

  private lazy val admitted = {
    val since = idleSince.fold(throw _, identity)
    NotKept.ifFails(original.prepare(keeping))
    since
  }

  def idOf(start: Long): SplitId = SplitId(id, original.version, start)

  /** It erases those of other versions. */
  def entriesAt(start: Long): Seq[(File, EntryName)] = {
    val (current, stale) = folder.entriesOf(id).partition(_._2.version == original.version)
    folder.remove(stale.map(_._1))
    current.filter(_._2.start == start)
  }

  /** Call it before reading what is to be kept. */
  def admit(): Unit = admitted

  def writer(): EntryWriter = folder.writer(keeping.place, admitted)

  /** Call it after reading what is to be kept. */
  def requireUnchanged(): Unit = if (NotKept.ifFails(look().version) != original.version) throw NotKept.Young

  def note(key: String): Option[Note] = Note.find(folder, id, original.version, key)

  def keep(key: String, note: Note): Unit = {
    requireUnchanged()
    Note.keep(folder, writer(), idOf(Note.Start), key, source, note)
  }
}
