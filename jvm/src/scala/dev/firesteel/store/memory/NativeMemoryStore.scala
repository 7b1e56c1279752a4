package dev.firesteel.store.memory

import java.io.OutputStream
import java.nio.ByteBuffer
import java.nio.channels.Channels
import java.util.zip.Checksum

import scala.reflect.ClassTag

import dev.firesteel.store.disk.{DiskRefusedException, MappedDiskStore}
import dev.firesteel.store.eviction.{BlockEvictor, NativePool}
import dev.firesteel.store.{BlockBuilds, BlockFormat, MemoryAccount, StoredBlock}
import org.apache.spark.memory.MemoryMode
import org.apache.spark.storage.BlockId
import org.apache.spark.storage.memory.firesteel.BlockManagerAccess
import org.apache.spark.storage.memory.firesteel.SparkTypes.{
  ChunkedByteBuffer,
  ChunkedByteBufferOutputStream,
  OpenMemoryStore,
  PartiallySerializedBlock,
  PartiallyUnrolledIterator
}

/** Keeps serialized RDD blocks in native memory.
  *
  * @param entries Spark's own list of the blocks in memory, which lists these too
  */
private[firesteel] final class NativeMemoryStore(
    blocks: BlockManagerAccess,
    entries: java.util.Map[BlockId, AnyRef],
    format: BlockFormat,
    unroller: BlockUnroller,
    builds: BlockBuilds,
    pool: NativePool,
    evictor: BlockEvictor,
    disk: MappedDiskStore
) extends OpenMemoryStore(blocks, evictor.evicted) {
  private val memory = blocks.memory

  override protected def putSerialized[T](
      id: BlockId,
      values: Iterator[T],
      tag: ClassTag[T],
      checksum: Option[Checksum]
  )(
      putOnHeap: => Unrolled[T]
  ): Unrolled[T] =
    if (!isNative(id)) putOnHeap
    else
      unroll(id, values, tag, checksum).left.map { overflow =>
        keepUnstored(id)(overflow.values)
        new PartlyStoredBlock(id, overflow, tag)
      }

  override def putBytes[T: ClassTag](
      id: BlockId,
      size: Long,
      mode: MemoryMode,
      bytes: () => ChunkedByteBuffer
  ): Boolean =
    if (!isNative(id)) super.putBytes(id, size, mode, bytes)
    // Spark offers back each block that it reads from disk. A mapping serves as well, and evicts nothing.
    else if (disk.contains(id)) false
    else {
      val account = accountOf(id)
      val received = unroller.receive(size, account) { out =>
        val source = bytes()
        source.writeFully(Channels.newChannel(out))
        // For an off-heap level Spark makes a direct copy, which the store must free.
        if (mode == MemoryMode.OFF_HEAP) source.dispose()
      }
      received.map(publish[T](id, account, _)).nonEmpty
    }

  /** Takes the batches of cached DataFrames, whose default level asks for objects. */
  override def putIteratorAsValues[T](
      id: BlockId,
      values: Iterator[T],
      mode: MemoryMode,
      tag: ClassTag[T]
  ): Either[PartiallyUnrolledIterator[T], Long] = {
    val outcome =
      if (id.isRDD && tag.runtimeClass.getName == BlockFormat.CachedBatchClass)
        putBatches(id, values.buffered, mode, tag)
      else super.putIteratorAsValues(id, values, mode, tag)
    outcome.left.foreach(rest => keepUnstored(id)(rest))
    outcome
  }

  override def evictBlocksToFreeSpace(forBlock: Option[BlockId], space: Long, mode: MemoryMode): Long =
    memory.synchronized {
      def used = if (mode == MemoryMode.OFF_HEAP) memory.offHeapStorageMemoryUsed else memory.onHeapStorageMemoryUsed
      val (before, essential) = (used, !forBlock.exists(_.isRDD))
      val missing = if (mode == MemoryMode.OFF_HEAP) space - pool.makeRoom(space) else space
      // Blocks that are not native go in Spark's order. One that the disk refuses stays.
      if (missing > 0 && (essential || mode == MemoryMode.ON_HEAP)) {
        try
          disk.overBudgetIf(essential)(
            evictor.onBehalfOf(forBlock)(super.evictBlocksToFreeSpace(forBlock, missing, mode))
          )
        catch { case _: DiskRefusedException => }
      }
      before - used
    }

  override def getValues(id: BlockId): Option[Iterator[_]] = bytesIn(entries.synchronized(entries.get(id))) match {
    case Some(bytes) => Some(format.read[Any](bytes.toInputStream(false)))
    case None => super.getValues(id)
  }

  private def isNative(id: BlockId) = id.isRDD && unroller.hasPool

  private def putBatches[T](
      id: BlockId,
      batches: scala.collection.BufferedIterator[T],
      mode: MemoryMode,
      tag: ClassTag[T]
  ): Either[PartiallyUnrolledIterator[T], Long] =
    if (!batches.headOption.exists(format.isEncoded)) super.putIteratorAsValues(id, batches, mode, tag)
    else if (disk.contains(id)) Left(notStored(batches))
    else if (!unroller.hasPool) super.putIteratorAsValues(id, batches, mode, tag)
    else unroll(id, batches, tag, None).left.map(overflow => notStored(overflow.values))

  private def unroll[T](
      id: BlockId,
      values: Iterator[T],
      tag: ClassTag[T],
      checksum: Option[Checksum]
  ): Either[OverflowingBlock[T], Long] = {
    val account = accountOf(id)
    unroller.unroll(id, values, account, checksum).map(publish(id, account, _)(tag))
  }

  private def keepUnstored(id: BlockId)(records: => Iterator[Any]): Unit =
    builds.of(id).foreach(_.unstored = Some(() => records))

  private def accountOf(id: BlockId): MemoryAccount =
    pool.accountFor(id.asRDDId.get, blocks.levelOf(id).exists(_.useDisk))

  /** Under the manager's lock, so that nobody takes the room between our release and Spark's charge. */
  private def publish[T: ClassTag](id: BlockId, account: MemoryAccount, block: StoredBlock): Long =
    memory.synchronized {
      var published = false
      try {
        block.releaseLength()
        val buffer = new NativeBuffer(block, () => account.removed())
        published = super.putBytes[T](id, block.length, MemoryMode.OFF_HEAP, () => buffer)
        assert(published, s"the memory reserved for $id is gone")
        account.stored(block)
        block.length
      } finally if (!published) block.close()
    }

  private def notStored[T](values: Iterator[T]): PartiallyUnrolledIterator[T] =
    new PartiallyUnrolledIterator[T](this, MemoryMode.OFF_HEAP, 0L, Iterator.empty, values)

  /** An [[OverflowingBlock]], in the shape that Spark expects. The superclass's own state stays empty. */
  private final class PartlyStoredBlock[T](id: BlockId, overflow: OverflowingBlock[T], tag: ClassTag[T])
      extends PartiallySerializedBlock[T](
        NativeMemoryStore.this,
        null,
        id,
        null,
        null,
        0L,
        MemoryMode.OFF_HEAP,
        new ChunkedByteBufferOutputStream(1, ByteBuffer.allocate),
        Iterator.empty,
        tag
      ) {
    override def discard(): Unit = overflow.discard()
    override def finishWritingToStream(out: OutputStream): Unit = overflow.writeTo(out)
    override def valuesIterator: PartiallyUnrolledIterator[T] = notStored(overflow.values)
  }
}
