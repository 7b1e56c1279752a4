package dev.firesteel.store.memory

import java.io.OutputStream
import java.util.concurrent.atomic.LongAdder
import java.util.zip.Checksum

import dev.firesteel.ffi.NativeStore
import dev.firesteel.store.{BlockFormat, MemoryAccount, StoredBlock, TaskResources}

/** Fills blocks in native memory, from a partition's records or from a peer's bytes. */
private[firesteel] final class BlockUnroller(native: NativeStore, format: BlockFormat, tasks: TaskResources) {
  private val stored = new LongAdder

  def hasPool: Boolean = native.budget > 0

  def blocksStored: Long = stored.sum

  private[store] def begin[T](values: Iterator[T], account: MemoryAccount, checksum: Option[Checksum]): Unrolling[T] =
    new Unrolling(values, new BlockDraft(native.draft(), account, tasks), account, checksum, format, tasks)

  private[memory] def complete[T](unrolling: Unrolling[T]): Either[OverflowingBlock[T], StoredBlock] =
    unrolling.complete().map(counted)

  /** Takes in a block that was encoded elsewhere, unless it is damaged. `write` is called only if there is room. */
  private[memory] def receive(length: Long, account: MemoryAccount)(
      write: OutputStream => Unit
  ): Option[StoredBlock] = {
    val draft = new BlockDraft(native.draft(), account, tasks)
    draft.discardOnFailure {
      if (draft.makeRoom(length)) {
        write(draft)
        val block = counted(draft.seal(trusted = false))
        try format.check(block.openDetached(), Array.emptyIntArray)
        catch {
          case failure: Throwable =>
            block.close()
            throw failure
        }
        Some(block)
      } else {
        draft.discard()
        None
      }
    }
  }

  private def counted(block: StoredBlock): StoredBlock = {
    stored.increment()
    block
  }
}
