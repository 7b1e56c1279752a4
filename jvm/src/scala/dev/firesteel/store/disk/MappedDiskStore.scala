package dev.firesteel.store.disk

import java.io.{File, IOException}
import java.nio.channels.WritableByteChannel

import dev.firesteel.store.BlockBuilds
import org.apache.spark.storage.BlockId
import org.apache.spark.storage.memory.firesteel.BlockManagerAccess
import org.apache.spark.storage.memory.firesteel.SparkTypes.{BlockData, DiskStore}

/** Checks RDD blocks before each read, reads them through mappings, and keeps them to their budget.
  *
  * Spark still writes the files, and sends them to peers.
  *
  * @param sizes Spark's own list of the blocks on disk
  */
private[firesteel] final class MappedDiskStore(
    blocks: BlockManagerAccess,
    sizes: java.util.Map[BlockId, AnyRef],
    files: CheckedFiles,
    space: DiskSpace,
    builds: BlockBuilds
) extends DiskStore(blocks.conf, blocks.manager.diskBlockManager, blocks.security) {

  /** A field, since Spark's code stands between the evictor and `put`. Only the memory manager's holder sets it. */
  @volatile private var exemptThread: Option[Thread] = None

  /** Lets the writes of an eviction pass the budget, for memory that execution cannot do without. */
  def overBudgetIf[T](isEssential: Boolean)(evict: => T): T = {
    exemptThread = Some(Thread.currentThread).filter(_ => isEssential)
    try evict
    finally exemptThread = None
  }

  /** A file that has gone counts as there, so that reading it is handled like any other damage. */
  override def contains(id: BlockId): Boolean = if (id.isRDD) sizes.containsKey(id) else super.contains(id)

  override def put(id: BlockId)(write: WritableByteChannel => Unit): Unit =
    if (!id.isRDD) super.put(id)(write)
    else if (!space.hasRoom && builds.of(id).nonEmpty && !isExempt(id))
      throw new DiskRefusedException(id, untouched = true, "it has no room")
    else {
      // Decided here, since part of a deep record may be written by another thread.
      val isEviction = isEssentialEviction
      val attempt = new DiskWrite(id, space, isEviction || isCheckpoint(id))
      try super.put(id)(attempt.run(_, write))
      catch {
        case failure: Throwable =>
          sizes.remove(id)
          space.giveBack(id)
          throw attempt.explain(failure)
      }
    }

  override def moveFileToBlock(source: File, size: Long, id: BlockId): Unit =
    if (!id.isRDD) super.moveFileToBlock(source, size, id)
    else {
      if (isExempt(id)) space.force(id, size) else space.take(id, size)
      try super.moveFileToBlock(source, size, id)
      catch {
        case failure: IOException =>
          remove(id)
          throw failure
      }
    }

  override def remove(id: BlockId): Boolean = {
    if (id.isRDD && contains(id)) space.removed(id)
    files.removed(id)
    // Spark makes a block's directory just to look in it, which a read-only disk refuses.
    try super.remove(id)
    catch { case _: IOException if id.isRDD => false }
  }

  override def getBytes(id: BlockId): BlockData =
    if (!id.isRDD) super.getBytes(id)
    else files.checked(id, super.getBytes(id))

  private def isExempt(id: BlockId) = isEssentialEviction || isCheckpoint(id)
  private def isEssentialEviction = exemptThread.contains(Thread.currentThread)
  private def isCheckpoint(id: BlockId) = builds.of(id).exists(_.isCheckpoint)
}
