package dev.firesteel.store.files

import java.io.{File, IOException}
import java.nio.file.{Files, Path, Paths}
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

/** A source file's path, and its entries at some moment. */
private[files] final case class HeldSource(path: String, entries: Seq[File])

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

  /** Removes the user's entries of the files at or below some paths or globs. Gives those files and their bytes. */
  def forget(user: String, paths: String*): Seq[(Long, Long)] = {
    val literal = paths.map(_.stripSuffix("/")).toSet
    val globs = literal.toList.flatMap(path => Try(new GlobPattern(path)).toOption).filter(_.hasWildcard)
    def isNamed(source: String) = source.split('/').toList.inits.map(_.mkString("/")).exists { above =>
      literal(above) || globs.exists(_.matches(above))
    }
    for {
      place <- sourceFolders
      source <- sourceIn(place).toList
      file = Digest.ofFile(user, source.path)
      if placeOf(file) == place && isNamed(source.path)
    } yield {
      val bytes = source.entries.map(_.length).sum
      remove(source.entries)
      file -> bytes
    }
  }

  private[files] def sourceFolders: Seq[File] = FileFolder.list(entries)

  /** It removes the entries that are damaged or of another format, since nothing could tell when their source has gone. */
  private[files] def sourceIn(place: File): Option[HeldSource] = {
    val read = FileFolder.list(place).map(entry => entry -> Try(EntryIndex.read(entry).source))
    val (sound, others) = read.partition(_._2.isSuccess)
    remove(others.map(_._1))
    sound.headOption.map { case (_, path) => HeldSource(path.get, sound.map(_._1)) }
  }

  private[files] def clearDrafts(): Unit = space.clearDrafts()

  private[files] def placeOf(file: Long): File = new File(entries, java.lang.Long.toHexString(file))

  private[files] def budgetOf(place: FolderPlace): Long = place.budget.getOrElse(space.defaultBudget)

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
  private val Name = "firesteel"
  private val TidyNanos = 30e9.toLong

  /** One for each folder in a process, as its locks are. */
  private val opened = new ConcurrentHashMap[Path, FileFolder]

  /** Checks the folder each time, since it may be deleted or opened to others while an application runs. */
  def open(place: FolderPlace): FileFolder = {
    val folder = in(place.directory)
    folder.tidyIfDue(place)
    folder
  }

  /** For a sweep, which must neither make a folder nor hold it to a budget that a session may raise. */
  def existing(directory: String): Option[FileFolder] =
    if (Files.isDirectory(Paths.get(directory, Name))) Some(in(directory)) else None

  private def in(directory: String) =
    opened.computeIfAbsent(Permissions.privateFolder(Paths.get(directory), Name), new FileFolder(_))

  def describe(place: FolderPlace, failure: IOException): String = {
    // The messages of the JDK's subclasses are only a path.
    val cause = if (failure.getClass == classOf[IOException]) failure.getMessage else failure.toString
    s"Firesteel cannot keep files in ${place.directory} (${Settings.FilesDirectory.key}): $cause"
  }

  private[files] def list(folder: File): Seq[File] = Option(folder.listFiles).fold(Seq.empty[File])(_.toVector)
}
