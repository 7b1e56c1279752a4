package dev.firesteel.store.eviction

import java.io.{File, IOException}

import dev.firesteel.store.BlockObserver
import dev.firesteel.store.disk.MappedDiskStore
import org.apache.spark.storage.memory.firesteel.BlockManagerAccess
import org.apache.spark.storage.{BlockId, RDDBlockId}

/** Takes blocks out of memory, and tells the observer. Every call holds the memory manager's lock. */
private[firesteel] final class BlockEvictor(
    blocks: BlockManagerAccess,
    disk: MappedDiskStore,
    observer: BlockObserver
) {
  private val locks = blocks.locks

  /** The block that needs the room, if one does. A field, since Spark calls back with only the victim's id. */
  private var cause: Option[BlockId] = None

  def onBehalfOf[T](block: Option[BlockId])(evict: => T): T = {
    val outer = cause
    cause = block
    try evict
    finally cause = outer
  }

  def evicted(id: BlockId): Unit = id.asRDDId.foreach(observer.evicted(_, cause.flatMap(_.asRDDId)))

  /** Evicts the victims, or none if any is in use. Returns those that were in the way.
    *
    * @param forBlock empty if execution needs the room
    * @param writtenAhead hands over a victim's file, if it has a whole one
    */
  def evict(
      victims: Seq[RDDBlockId],
      forBlock: Option[RDDBlockId],
      writtenAhead: RDDBlockId => Option[File]
  ): Seq[RDDBlockId] = {
    def isSafeToDrop(id: RDDBlockId) =
      !locks.assertBlockIsLockedForWriting(id).level.useDisk || disk.contains(id) ||
        writtenAhead(id).exists(adopt(id, _)) || write(id, isEssential = forBlock.isEmpty)

    val (locked, inUse) = victims.toList.partition(locks.lockForWriting(_, blocking = false).nonEmpty)
    var held = locked
    try {
      while (inUse.isEmpty && held.nonEmpty && isSafeToDrop(held.head)) {
        onBehalfOf(forBlock)(drop(held.head))
        held = held.tail
      }
      if (inUse.isEmpty) held.take(1) else inUse
    } finally held.foreach(locks.unlock(_))
  }

  private def write(id: BlockId, isEssential: Boolean): Boolean =
    succeeds(disk.overBudgetIf(isEssential)(disk.putBytes(id, blocks.memoryStore.getBytes(id).get)))

  private def adopt(id: BlockId, file: File): Boolean =
    try {
      if (blocks.isServedByShuffleService) file.setReadable(true, false)
      val size = blocks.memoryStore.getSize(id)
      file.length == size && succeeds(disk.overBudgetIf(isEssential = true)(disk.moveFileToBlock(file, size, id)))
    } finally file.delete()

  private def drop(id: BlockId): Unit = {
    val level = blocks.dropFromMemory(id)
    evicted(id)
    if (level.isValid) locks.unlock(id) else locks.removeBlock(id)
  }

  private def succeeds(write: => Unit): Boolean =
    try {
      write
      true
    } catch { case _: IOException => false }
}
