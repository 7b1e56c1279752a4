package dev.firesteel.store.memory

import java.io.OutputStream
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.LongAdder
import java.util.zip.{CheckedOutputStream, Checksum}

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

  /** Writes a partition for as long as the pool gives room. */
  private[memory] def unroll[T](
      id: BlockId,
      values: Iterator[T],
      account: MemoryAccount,
      checksum: Option[Checksum]
  ): Either[OverflowingBlock[T], StoredBlock] = {
    val draft = new BlockDraft(native.draft(), account, tasks)
    draft.discardOnFailure {
      val out = checksum.fold[OutputStream](draft)(new CheckedOutputStream(draft, _))
      val writer =
        format.writer(out, id.asRDDId.map(block => shapes.computeIfAbsent(block.rddId, _ => new SharedShape)))
      while (draft.fits && values.hasNext) writer.write(values.next())
      if (draft.fits) writer.finish()
      if (draft.fits) Right(counted(draft.seal(trusted = true)))
      else Left(new OverflowingBlock(draft, writer, values, format, tasks))
    }
  }

  /** Lets go of the classes of an RDD's records. */
  private[store] def forget(rdd: Int): Unit = shapes.remove(rdd)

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
