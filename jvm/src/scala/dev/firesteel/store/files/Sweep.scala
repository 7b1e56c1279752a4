package dev.firesteel.store.files

import java.io.{File, FileNotFoundException}
import java.nio.file.NoSuchFileException

import scala.collection.mutable
import scala.concurrent.duration._
import scala.util.control.NonFatal
import scala.util.{Random, Try}

import dev.firesteel.util.{Foreign, Redaction}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path}

/** One pass over a folder, which erases the entries that are unused or unreadable, or whose source has gone or changed.
  *
  * An entry whose source cannot be checked stays, since another application may be able to read it. Each use proves that
  * the source is still there, so such an entry outlives its source by `MostIdle` at most.
  *
  * @param settings Hadoop's, for each store that is to be checked. Those for `AnyStore` serve all the others.
  */
private[firesteel] final class Sweep(folder: FileFolder, settings: Sweep.Settings) {
  import Sweep._

  /** An application may end before this does, and a store may hang. So the quick work is first, and the rest is shuffled. */
  def run(): Unit = {
    folder.clearDrafts()
    val idleSince = System.currentTimeMillis - MostIdle.toMillis
    val sources = Random.shuffle(folder.sourceFolders).flatMap { place =>
      folder.remove(FileFolder.list(place).filter(_.lastModified < idleSince))
      folder.sourceIn(place).toList
    }
    val stores = Random.shuffle(sources.groupBy(source => storeOf(new Path(source.path))).toList)
    for ((store, held) <- stores.sortBy(_._1 != LocalStore); own <- settings.get(store).orElse(settings.get(AnyStore)))
      check(held, own)
  }

  private def check(sources: Seq[HeldSource], own: Map[String, String]): Unit = {
    val conf = new Configuration
    for ((key, value) <- own) conf.set(key, value)
    // Hadoop's shared instances would keep these settings, and the application's queries would then get them too.
    val systems = mutable.Map.empty[String, Try[FileSystem]]
    def systemOf(path: Path) = systems.getOrElseUpdate(storeOf(path), Try(FileSystem.newInstance(path.toUri, conf))).get
    val client = Try(TableStore.clientIn(conf)).getOrElse(None)
    var wastedNanos = 0L
    try
      for (source <- sources if wastedNanos < Patience.toNanos) {
        Thread.sleep(PauseMillis)
        val start = System.nanoTime
        outdated(source, systemOf, client) match {
          case Some(entries) => folder.remove(entries)
          case None => wastedNanos += System.nanoTime - start
        }
      }
    finally {
      systems.values.foreach(_.map(_.close()))
      client.foreach(_.close())
    }
  }

  /** None if the store does not say. The entries were listed first, so none is of a later version than the one seen here. */
  private def outdated(source: HeldSource, systemOf: Path => FileSystem, client: Option[Foreign]): Option[Seq[File]] =
    try {
      lazy val file = SourceFile.at(new Path(source.path), systemOf)
      lazy val exists = client.fold(file.status.isFile)(_.newInputFile(source.path).exists().as[Boolean])
      def isCurrent(name: EntryName) = if (TableStore.isOwn(name.version)) exists else name.version == file.version
      Some(source.entries.filterNot(entry => EntryName.parse(entry.getName).exists(isCurrent)))
    } catch {
      case _: FileNotFoundException | _: NoSuchFileException | _: NotKept => Some(source.entries)
      case failure if failure.getClass.getSimpleName == MissingBucket => Some(source.entries)
      case NonFatal(_) | _: LinkageError => None
    }
}

private[firesteel] object Sweep {
  type Settings = Map[String, Map[String, String]]

  val AnyStore: String = ""
  val LocalStore: String = "file://"

  private val MostIdle = 7.days
  private val MissingBucket = "UnknownStoreException"

  /** Once failures have taken this long, the rest of a store is left for the next pass. */
  private val Patience = 1.minute

  /** It keeps a large folder from taking a core, or much of a store's rate of requests. */
  private val PauseMillis = 1L

  def storeOf(path: Path): String =
    Redaction.withoutPassword(s"${path.toUri.getScheme}://${Option(path.toUri.getAuthority).getOrElse("")}")
}
