package dev.firesteel.store.files

import java.io.IOException
import java.nio.file.attribute.FileTime
import java.nio.file.{Files, Path}

import scala.util.Try

import dev.firesteel.ffi.{BatchFile, BlockLease, FiledBatch, NativeStore, StoreUsage}

/** Some columns of one split, mapped. It stays readable after it has been evicted. */
private[firesteel] final class Entry private (val path: Path, lease: BlockLease, val index: EntryIndex)
    extends AutoCloseable {

  val batches: IndexedSeq[FiledBatch] = BatchFile.list(lease, index.batchBytes)

  /** Where each column's flat columns start, and then the statistics. */
  val firstFlatColumns: IndexedSeq[Int] = index.columns.toVector.scanLeft(0)(_ + _.width)

  /** Checks these columns in every batch, since a scan that has begun cannot turn to the source. */
  def isSound(ordinals: Seq[Int]): Boolean = ordinals.isEmpty || {
    val statistics = firstFlatColumns.last to firstFlatColumns.last + 1
    val flat = (ordinals.flatMap(at => firstFlatColumns(at) until firstFlatColumns(at + 1)) ++ statistics).toArray
    try {
      batches.foreach(_.bytes.check(flat))
      true
    } catch { case _: IOException => false }
  }

  /** Its time of modification is its last use. It may be gone by now. */
  def touch(): Unit = Try(Files.setLastModifiedTime(path, FileTime.fromMillis(System.currentTimeMillis)))

  override def close(): Unit = lease.close()
}

private[firesteel] object Entry {

  /** It only maps files, so it needs no memory, and outlives any one `SparkContext`. */
  private lazy val store = new NativeStore(0)

  def usage: StoreUsage = store.usage

  /** Throws an `IOException` if it is gone, damaged or of another format version. */
  def open(path: Path): Entry = {
    val lease = store.map(path.toFile, Files.size(path), whole = false)
    val entry = Try(new Entry(path, lease, EntryIndex.read(lease)))
    if (entry.isFailure) lease.close()
    entry.get
  }
}
