package dev.firesteel.store.files

import java.io.{File, FileNotFoundException, RandomAccessFile}
import java.nio.file.{Files, Path}
import java.util.concurrent.ConcurrentHashMap

import dev.firesteel.util.Permissions

/** An entry that is being written. Its length is the room that it has been given, and its lock shows that it is alive. */
private[files] final class Draft(val path: Path, val file: RandomAccessFile)

/** The drafts of all processes. Call these with the folder's lock, except `discard`. */
private[files] final class Drafts(folder: Path) {

  /** They are never opened a second time, which would release their locks. */
  private val own = ConcurrentHashMap.newKeySet[Path]

  def begin(): Draft = {
    val path = Files.createTempFile(Permissions.created(folder), "", "")
    val draft = new Draft(path, new RandomAccessFile(path.toFile, "rw"))
    own.add(path)
    draft.file.getChannel.tryLock()
    draft
  }

  def discard(draft: Draft): Unit =
    try Files.deleteIfExists(draft.path)
    finally {
      own.remove(draft.path)
      draft.file.close()
    }

  /** Deletes those whose process has died, and gives the room that the others have. */
  def sweep(): Long =
    FileFolder
      .list(folder.toFile)
      .filter(file => own.contains(file.toPath) || !deleteIfDead(file))
      .map(FolderSpace.chargeFor)
      .sum

  private def deleteIfDead(file: File) =
    try {
      val open = new RandomAccessFile(file, "r")
      try open.getChannel.tryLock(0, Long.MaxValue, true) != null && file.delete()
      finally open.close()
    } catch { case _: FileNotFoundException => true }
}
