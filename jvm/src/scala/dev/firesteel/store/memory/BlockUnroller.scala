package dev.firesteel.store.memory

import java.io.OutputStream
import java.util.concurrent.atomic.LongAdder
import java.util.zip.{CheckedOutputStream, Checksum}

import dev.firesteel.ffi.NativeStore
import dev.firesteel.store.{BlockFormat, MemoryAccount, StoredBlock, TaskResources}

/** Fills blocks in native memory, from a partition's records or from a peer's bytes. */
private[firesteel] final class BlockUnroller(native: NativeStore, format: BlockFormat, tasks: TaskResources) {
  private val stored = new LongAdder

  def hasPool: Boolean = native.budget > 0

  def blocksStored: Long = stored.sum

  /** Encodes `values` into native memory for as long as the pool gives room. */
  private[memory] def unroll[T](
      values: Iterator[T],
      account: MemoryAccount,
      checksum: Option[Checksum]
  ): Either[OverflowingBlock[T], StoredBlock] = {
    val draft = new BlockDraft(native.draft(), account, tasks)
    draft.discardOnFailure {
      val writer = format.writer(checksum.fold[OutputStream](draft)(new CheckedOutputStream(draft, _)))
      while (draft.fits && values.hasNext) writer.write(values.next().asInstanceOf[AnyRef])
      if (draft.fits) writer.finish()
      if (draft.fits) Right(keep(draft, trusted = true))
      else Left(new OverflowingBlock(draft, writer, values, format, tasks))
    }
  }

  /** Takes in a block that was encoded elsewhere, unless it is damaged. `write` is called only if there is room. */
  private[memory] def receive(length: Long, account: MemoryAccount)(
      write: OutputStream => Unit
  ): Option[StoredBlock] = {
    val draft = new BlockDraft(native.draft(), account, tasks)
    draft.discardOnFailure {
      if (draft.makeRoom(length)) {
        write(draft)
        val block = keep(draft, trusted = false)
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

  private def keep(draft: BlockDraft, trusted: Boolean): StoredBlock = {
    stored.increment()
    draft.seal(trusted)
  }
}
