package dev.firesteel.store.files

import java.io.{BufferedOutputStream, FileOutputStream}
import java.nio.file.Path

import dev.firesteel.ffi.{BatchFile, FiledBatch}

/** Writes one entry under a temporary name. Closing it before `publish` leaves nothing. */
private[firesteel] final class EntryWriter private[files] (
    folder: FileFolder,
    space: FolderSpace,
    budget: Long,
    idleSince: Long
) extends AutoCloseable {
  private val draft = space.begin()
  private val out = new BufferedOutputStream(new FileOutputStream(draft.file.getFD), 64 << 10)
  private val batches = new BatchFile.Writer(out)
  private var appended = 0L
  private var length = 0L
  private var room = 0L

  def rows: Long = appended

  def append(batch: FiledBatch): Unit = {
    reserve(BatchFile.HeaderBytes + batch.bytes.length)
    batches.append(batch)
    appended += batch.rows
  }

  /** Ends the batches, and returns their bytes. */
  def finish(): Long = {
    reserve(BatchFile.HeaderBytes)
    batches.finish()
    length
  }

  /** It is not synced: after a power cut, it fails its checksums. */
  def publish(split: SplitId, index: EntryIndex): Path = {
    val end = index.toBytes
    reserve(end.length)
    out.write(end)
    out.flush()
    draft.file.setLength(length)
    val worth =
      (index.readNanos / 1e3 * index.columns.size / math.max(index.columnsRead, 1) * (1 << 20) / length).toLong
    val name = EntryName(split.version, split.start, index.key, Digest.of(index.columns: _*).take(16), worth)
    val target = folder.placeOf(split.file).toPath.resolve(name.toString)
    space.publish(
      draft,
      target,
      folder.entriesOf(split.file).collect { case (file, other) if other.copy(worth = worth) == name => file }
    )
    target
  }

  override def close(): Unit = space.discard(draft)

  private def reserve(bytes: Int): Unit = {
    length += bytes
    if (length > room) {
      room = length + math.min(length / 2, math.min(budget / 64, 8L << 20))
      space.grow(draft, room, budget, idleSince)
    }
  }
}
