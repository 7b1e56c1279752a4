package dev.firesteel.store.memory

import java.io.{ByteArrayInputStream, InputStream, OutputStream, SequenceInputStream}
import java.util.{ArrayList, Arrays, Collections}

import dev.firesteel.ffi.{DraftOutput, EncodedColumns, NativeDraft}
import dev.firesteel.store.{MemoryAccount, StoredBlock, TaskResources}

/** A block being written, charged to the pool as it grows.
  *
  * Once the pool refuses, bytes gather on the heap, so that the writer can stop between records.
  */
private final class BlockDraft(draft: NativeDraft, account: MemoryAccount, tasks: TaskResources)
    extends OutputStream
    with DraftOutput {
  private var charged = 0L
  private val excess = new ArrayList[Array[Byte]]
  private var diverted: Option[OutputStream] = None

  private var isSealed = false

  def fits: Boolean = excess.isEmpty

  override def openDraft: Option[NativeDraft] = Some(draft).filter(_ => fits && !isSealed)

  override def write(batch: EncodedColumns.Staged): Unit =
    if (fits && makeRoom(batch.length.toLong)) draft.appendStaged(batch.length) else excess.add(batch.toArray)

  def makeRoom(more: Long): Boolean = {
    val capacity = draft.capacityFor(more)
    if (capacity > charged && account.acquire(capacity - charged)) charged = capacity
    capacity <= charged && draft.reserve(more)
  }

  override def write(byte: Int): Unit = write(Array(byte.toByte), 0, 1)

  override def write(bytes: Array[Byte], from: Int, length: Int): Unit = diverted match {
    case Some(out) => out.write(bytes, from, length)
    case None if fits && makeRoom(length.toLong) => draft.append(bytes, from, length)
    case None => excess.add(Arrays.copyOfRange(bytes, from, from + length))
  }

  /** The block takes over the charge for what it occupies. */
  def seal(trusted: Boolean): StoredBlock = {
    isSealed = true
    val lease = draft.seal(trusted)
    val footprint = lease.footprint
    account.release(charged - footprint)
    charged = 0
    new StoredBlock(lease, footprint, account, tasks)
  }

  /** All that was written so far. Closing the stream frees it, and so does the end of the task. */
  def drain(): InputStream = {
    val parts = new ArrayList[InputStream]
    parts.add(seal(trusted = true).openOnce())
    excess.forEach(bytes => parts.add(new ByteArrayInputStream(bytes)))
    excess.clear()
    new SequenceInputStream(Collections.enumeration(parts))
  }

  def divertTo(out: OutputStream): Unit = diverted = Some(out)

  def discard(): Unit = {
    draft.discard()
    account.release(charged)
    charged = 0
  }

  def discardOnFailure[T](work: => T): T =
    try work
    catch {
      case failure: Throwable =>
        discard()
        throw failure
    }
}
