package dev.firesteel.ffi

import java.io.{File, InputStream}
import java.util.function.LongConsumer

/** A block store in the native library, which holds at most `budget` bytes of memory. */
private[firesteel] final class NativeStore(val budget: Long) extends AutoCloseable {
  NativeLibrary.ensureLoaded()
  private val id = Native.openStore(budget)

  def draft(): NativeDraft = new NativeDraft(id, Native.begin(id))

  def map(file: File, length: Long, whole: Boolean): BlockLease =
    new BlockLease(id, Native.map(id, file.getPath, length, whole), length, canLend = false)

  def usage: StoreUsage = {
    val figures = new Array[Long](5)
    Native.usage(id, figures)
    StoreUsage(figures(0), figures(1), figures(2), figures(3), figures(4))
  }

  def limitSpare(bytes: Long): Unit = Native.limitSpare(id, bytes)

  /** Frees every block. Readers that are still running get an `IOException`. */
  override def close(): Unit = Native.closeStore(id)
}

private[firesteel] final case class StoreUsage(
    memoryBytes: Long,
    blocks: Long,
    mappedBytes: Long,
    mappings: Long,
    handles: Long
)

/** A block being written. */
private[firesteel] final class NativeDraft(store: Long, id: Long) {
  private var written = 0L

  def length: Long = written

  /** What the draft would occupy with room for `more` bytes. */
  def capacityFor(more: Long): Long = Native.capacityFor(written + more)

  def reserve(more: Long): Boolean = Native.reserve(store, id, written + more)

  def append(bytes: Array[Byte], from: Int, count: Int): Unit = {
    Native.append(store, id, bytes, from, count)
    written += count
  }

  private[ffi] def stage(layout: Array[Int], arrays: Array[AnyRef], compression: Int): Int =
    Native.stage(store, id, layout, arrays, compression)

  private[ffi] def readStaged(target: Array[Byte]): Unit = Native.readStaged(store, id, target)

  def appendStaged(count: Int): Unit = {
    Native.appendStaged(store, id)
    written += count
  }

  /** `trusted` says that the bytes were encoded in this process, so reads skip their checksums. */
  def seal(trusted: Boolean): BlockLease =
    new BlockLease(store, Native.seal(store, id, trusted), written, canLend = true)

  def discard(): Unit = Native.discard(store, id)
}

/** The output of a block in native memory, which takes encoded columns with no copy on the heap. */
private[firesteel] trait DraftOutput {

  /** Empty once bytes go elsewhere. */
  def openDraft: Option[NativeDraft]

  def write(batch: EncodedColumns.Staged): Unit
}

/** Keeps a block's bytes alive until closed. Safe to close twice, and from any thread. */
private[firesteel] final class BlockLease(store: Long, id: Long, val length: Long, val canLend: Boolean)
    extends AutoCloseable {
  def share(): BlockLease = new BlockLease(store, Native.share(store, id), length, canLend)

  /** The bytes that the block occupies, rounding included. */
  def footprint: Long = Native.footprint(store, id)

  def read(offset: Long, target: Array[Byte], from: Int, count: Int): Unit =
    Native.read(store, id, offset, target, from, count)

  private[ffi] def decode(offset: Long, count: Int, layout: Array[Int], arrays: Array[AnyRef]): Unit =
    Native.decodeBlock(store, id, offset, count, layout, arrays)

  private[ffi] def lend(offset: Long, count: Int)(use: LongConsumer): Unit = Native.lend(store, id, offset, count, use)

  private[ffi] def handles: (Long, Long) = (store, id)

  /** None if too many writes are waiting. */
  def writeAhead(file: File): Option[WriteAheadTicket] =
    Some(Native.writeAhead(store, id, file.getPath)).filter(_ != 0).map(new WriteAheadTicket(store, _, file))

  override def close(): Unit = Native.release(store, id)
}

/** A file that is being written in the background. */
private[firesteel] final class WriteAheadTicket(store: Long, id: Long, file: File) {

  /** Waits for a write that has begun, and gives the file if it is whole. */
  def claim(): Option[File] = Some(file).filter(_ => Native.settle(store, id, true))

  def cancel(): Unit = Native.settle(store, id, false)
}

/** Reads a block, and closes `owner` with itself. Frame readers recognise it, and decode in place. */
private[firesteel] final class LeaseInputStream(val lease: BlockLease, owner: AutoCloseable) extends InputStream {
  private var offset = 0L

  def position: Long = offset

  override def read(): Int = {
    val one = new Array[Byte](1)
    if (read(one, 0, 1) < 0) -1 else one(0) & 0xff
  }

  override def read(target: Array[Byte], from: Int, wanted: Int): Int = {
    val count = math.min(wanted, available())
    if (count > 0) lease.read(offset, target, from, count)
    offset += count
    if (count == 0 && wanted > 0) -1 else count
  }

  override def skip(wanted: Long): Long = {
    val count = math.max(0L, math.min(wanted, lease.length - offset))
    offset += count
    count
  }

  override def available(): Int = math.min(lease.length - offset, Int.MaxValue.toLong).toInt

  override def close(): Unit = owner.close()
}
