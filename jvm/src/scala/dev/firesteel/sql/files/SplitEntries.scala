package dev.firesteel.sql.files

import java.io.{File, IOException}

import scala.util.control.NonFatal

import dev.firesteel.store.files.{Digest, Entry, EntryIndex, FileFolder, NotKept, SourceFile, SplitId}
import dev.firesteel.util.Redaction
import org.apache.spark.sql.execution.datasources.PartitionedFile

/** Finds or fills the entries of one split, and holds them open. It throws `NotKept`, or the folder's `IOException`.
  *
  * Shared entries hold all of the split's rows, and serve any scan that they have the columns for. Where that cannot be
  * proved, an exact entry holds what Spark's reader gave, and serves only the same columns under the same filters.
  *
  * A split is filled before any row of it is given out, so whatever goes wrong, Spark's reader can start from the top.
  */
private[files] final class SplitEntries(reading: FileReading, split: PartitionedFile, file: Long)
    extends AutoCloseable {
  private val folder = FileFolder.open(reading.place)
  private val conf = reading.conf.value.value
  private val source = readableSource()
  private val id = SplitId(file, ofSource(source.version), split.start)
  private val sharedKey = Digest.of(reading.readerKey, ReaderKey.ofTask, split.toPath, reading.user, id, split.length)
  private val exactKey = reading.filtersKey.map(Digest.of(sharedKey, reading.columns, _))
  private val strict = reading.strict.filter(_ => StrictReaders.canRead(reading.format, split))

  private var open = Vector.empty[Entry]

  /** What was done beside the one reading of the source that Spark would have done. */
  var fillNanos = 0L

  def bytes: Long =
    folder
      .entriesOf(file)
      .collect { case (entry, name) if name.version == id.version && name.start == id.start => entry.length }
      .sum

  def find(): Option[KeptSplit] = {
    val (current, stale) = folder.entriesOf(file).partition(_._2.version == id.version)
    folder.remove(stale.map(_._1))
    val keys = strict.map(_ => sharedKey).toSet ++ exactKey
    for ((entry, name) <- current if keys(name.key)) add(entry, name.key)
    drop(open.filter(_.index.expiry <= System.currentTimeMillis))
    if (open.nonEmpty) ofSource(reading.format.requireKeys(split, conf, reading.isDiskEncrypted))
    sound()
  }

  def fill(idleSince: Long): KeptSplit = {
    if (!reading.isDiskEncrypted) Encryption.obstacle(source, conf).foreach(throw _)
    val wait = source.provenFrom(reading.minAgeMillis) - System.currentTimeMillis
    if (wait > 0 && reading.isWarming && wait <= reading.minAgeMillis + 1000) Thread.sleep(wait)
    else if (wait > 0) throw NotKept.Young
    val start = System.nanoTime
    ofSource(source.local.foreach(_.flush()))
    val (all, missing) = (reading.columns.indices, KeptSplit.missing(withKey(sharedKey), reading.columns))
    val rows = reading.format match {
      case format: SourceFormat.Columnar => Some(ofSource(format.rowsIn(split, conf, reading.isDiskEncrypted)))
      case _ => None
    }
    def attempt(reader: SplitReader, ordinals: Seq[Int])(keyFor: Long => Option[String]) =
      write(reader, ordinals, idleSince, keyFor).map { readNanos =>
        fillNanos = System.nanoTime - start - readNanos
        sound()
      }
    def shared(reader: SplitReader, ordinals: Seq[Int]) = attempt(reader, ordinals) { count =>
      if (rows.forall(_ == count)) Some(sharedKey) else exactKey.filter(_ => ordinals.size == all.size)
    }
    // Huge values end a batch early, and new columns may then not line up with those that are kept.
    strict
      .flatMap(reader =>
        shared(reader, missing).flatMap(_.orElse(if (missing.size < all.size) shared(reader, all).flatten else None))
      )
      .orElse(exactKey.flatMap(key => attempt(reading.stock, all)(_ => Some(key)).flatten))
      .getOrElse(throw NotKept.Unreadable)
  }

  override def close(): Unit = open.foreach(_.close())

  /** Throws `NotKept` unless this user can read the file, and it has the length that the query was planned for. */
  private def readableSource(): SourceFile = ofSource {
    val found = SourceFile.at(split.toPath, _.getFileSystem(conf))
    if (found.status.getLen != split.fileSize || !found.endsAsStated) throw NotKept.Young
    found
  }

  /** A failure of the source is Spark's reader's to report, and must not pass for one of the folder. */
  private def ofSource[T](ask: => T): T =
    try ask
    catch {
      case reason: NotKept => throw reason
      case NonFatal(_) => throw NotKept.Unreadable
    }

  /** Gives the time that the reader took, unless it failed or `keyFor` has no key for so many rows. */
  private def write(
      reader: SplitReader,
      ordinals: Seq[Int],
      idleSince: Long,
      keyFor: Long => Option[String]
  ): Option[Long] = {
    val writer = folder.writer(reading.place, idleSince)
    try {
      var readNanos = -System.nanoTime
      val columns = ordinals.map(ordinal => reading.types(ordinal) -> ordinal)
      val times = new TodaysTimes(if (reading.format.isInstanceOf[SourceFormat.Columnar]) Nil else columns)
      val read = reader.read(split, columns, reading.compression, times.watch)
      for (batch <- read.batches) {
        readNanos += System.nanoTime
        writer.append(batch.filed)
        readNanos -= System.nanoTime
      }
      readNanos += System.nanoTime
      for (key <- keyFor(writer.rows) if read.failure().isEmpty) yield {
        if (ofSource(readableSource().version) != id.version) throw NotKept.Young
        val index = EntryIndex(
          key,
          Redaction.withoutPassword(split.toPath.toString),
          times.expiry(isFiltered = reading.isFiltered && key != sharedKey),
          readNanos,
          reading.columns.size,
          ordinals.map(reading.columns),
          writer.finish()
        )
        add(writer.publish(id, index).toFile, key)
        readNanos
      }
    } finally writer.close()
  }

  /** One that is damaged, or of another format version, is removed. */
  private def add(file: File, key: String): Unit =
    try {
      open :+= Entry.open(file.toPath)
      if (open.last.index.key != key) drop(Seq(open.last))
    } catch { case _: IOException => folder.remove(Seq(file)) }

  private def withKey(key: String) = open.filter(_.index.key == key)

  private def sound(): Option[KeptSplit] =
    (sharedKey :: exactKey.toList).flatMap(key => KeptSplit.among(withKey(key), reading.columns)).headOption.flatMap {
      kept =>
        val damaged = kept.unsound
        drop(damaged)
        if (damaged.isEmpty) Some(kept) else sound()
    }

  private def drop(entries: Seq[Entry]): Unit = {
    open = open.diff(entries)
    entries.foreach(_.close())
    folder.remove(entries.map(_.path.toFile))
  }
}
