package dev.firesteel.store.files

import java.io.{File, IOException}
import java.nio.file.{Path, Paths}
import java.util.concurrent.ConcurrentHashMap

import scala.util.Try

import dev.firesteel.conf.Settings
import dev.firesteel.util.{Log, Permissions}
import org.apache.hadoop.fs.GlobPattern

/** Where the file cache lies on each machine. */
private[firesteel] final case class FolderPlace(directory: String, budget: Option[Long])

private[firesteel] object FolderPlace {

  /** From a session's settings. */
  def in(lookUp: String => String): Option[FolderPlace] =
    Settings.FilesDirectory.in(lookUp).map(FolderPlace(_, Settings.FilesBudget.in(lookUp)))
}

/** `file` is from [[Digest.ofFile]], and `version` changes whenever that file does. */
private[firesteel] final case class SplitId(file: Long, version: String, start: Long)

/** The file cache on this machine, which other processes read, fill and evict too. A source file has a folder of entries. */
private[firesteel] final class FileFolder private (root: Path) {
  private val entries = root.resolve("entries").toFile
  private val readTimes = root.resolve("reads")
  private val space = new FolderSpace(root, entries, readTimes.toFile)
  @volatile private var tidied = (0L, System.nanoTime)

  def entriesOf(file: Long): Seq[(File, EntryName)] =
    FileFolder.list(placeOf(file)).flatMap(entry => EntryName.parse(entry.getName).map(entry -> _))

  def remove(files: Seq[File]): Unit = space.remove(files)

  def admitsAfter(place: FolderPlace): Long = space.admitsAfter(budgetOf(place))

  def lastReads(place: FolderPlace, files: Array[Long], now: Option[Long]): Array[Long] =
    ReadTimes.swap(readTimes, budgetOf(place), files, now)

  /** It may displace the entries that have not been used since `idleSince`. */
  def writer(place: FolderPlace, idleSince: Long): EntryWriter =
    if (idleSince <= admitsAfter(place)) throw NotKept.NoRoom
    else new EntryWriter(this, space, budgetOf(place), idleSince)

  /** Removes the user's entries of the files at or below a path, which may be a glob. Gives those files and their bytes. */
  def forget(user: String, path: String): Seq[(Long, Long)] = {
    val below = path.stripSuffix("/") + "/"
    val globs = Seq(path, below + "*").flatMap(glob => Try(new GlobPattern(glob)).toOption)
    for {
      folder <- FileFolder.list(entries)
      source <- FileFolder.list(folder).iterator.flatMap(sourceOf(_).iterator).take(1).toList
      file = Digest.ofFile(user, source)
      if placeOf(file) == folder && (source == path || source.startsWith(below) || globs.exists(_.matches(source)))
    } yield {
      val inside = FileFolder.list(folder)
      val bytes = inside.map(_.length).sum
      remove(inside)
      file -> bytes
    }
  }

  private[files] def placeOf(file: Long): File = new File(entries, java.lang.Long.toHexString(file))

  private def budgetOf(place: FolderPlace) = place.budget.getOrElse(space.defaultBudget)

  private def sourceOf(file: File) = Try(Entry.open(file.toPath)).toOption.map { entry =>
    entry.close()
    entry.index.source
  }

  /** A folder that cannot be changed can still be read. */
  private def tidyIfDue(place: FolderPlace): Unit = {
    val (budget, due) = tidied
    if (budget != place.budget.getOrElse(-1L) || System.nanoTime - due >= 0) {
      tidied = (place.budget.getOrElse(-1L), System.nanoTime + FileFolder.TidyNanos)
      try space.tidy(budgetOf(place))
      catch { case failure: IOException => Log.warnOnce(FileFolder.describe(place, failure)) }
    }
  }
}

private[firesteel] object FileFolder {
  private val TidyNanos = 30e9.toLong

  /** One for each folder in a process, as its locks are. */
  private val opened = new ConcurrentHashMap[Path, FileFolder]

  /** Checks the folder each time, since it may be deleted or opened to others while an application runs. */
  def open(place: FolderPlace): FileFolder = {
    val folder =
      opened.computeIfAbsent(Permissions.privateFolder(Paths.get(place.directory), "firesteel"), new FileFolder(_))
    folder.tidyIfDue(place)
    folder
  }

  def describe(place: FolderPlace, failure: IOException): String = {
    // The messages of the JDK's subclasses are only a path.
    val cause = if (failure.getClass == classOf[IOException]) failure.getMessage else failure.toString
    s"Firesteel cannot keep files in ${place.directory} (${Settings.FilesDirectory.key}): $cause"
  }

  private[files] def list(folder: File): Seq[File] = Option(folder.listFiles).fold(Seq.empty[File])(_.toVector)
}
