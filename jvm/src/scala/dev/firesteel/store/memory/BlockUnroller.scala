package dev.firesteel.store.memory

import java.io.OutputStream
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.LongAdder
import java.util.zip.Checksum

import dev.firesteel.ffi.NativeStore
import dev.firesteel.serializer.fused.SharedShape
import dev.firesteel.store.{BlockFormat, MemoryAccount, StoredBlock, TaskResources}
import org.apache.spark.storage.BlockId

/** Fills blocks in native memory, from a partition's records or from a peer's bytes. */
private[firesteel] final class BlockUnroller(native: NativeStore, format: BlockFormat, tasks: TaskResources) {
  private val stored = new LongAdder
  private val shapes = new ConcurrentHashMap[Int, SharedShape]

  def hasPool: Boolean = native.budget > 0

  def blocksStored: Long = stored.sum

  private[store] def begin[T](
      id: BlockId,
      values: Iterator[T],
      account: MemoryAccount,
      checksum: Option[Checksum]
  ): Unrolling[T] = {
    val unrolling =
      new Unrolling(values, new BlockDraft(native.draft(), account, tasks), account, checksum, format, tasks)
    for (block <- id.asRDDId) unrolling.share(shapes.computeIfAbsent(block.rddId, _ => new SharedShape))
    unrolling
  }

  /** Lets go of the classes of an RDD's records. */
  private[store] def forget(rdd: Int): Unit = shapes.remove(rdd)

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
