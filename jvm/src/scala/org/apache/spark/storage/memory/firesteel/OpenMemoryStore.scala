package org.apache.spark.storage.memory.firesteel

import java.lang.invoke.MethodHandles
import java.util.zip.Checksum

import scala.reflect.ClassTag

import org.apache.spark.memory.MemoryMode
import org.apache.spark.storage.memory._
import org.apache.spark.storage.{BlockId, StorageLevel}
import org.apache.spark.util.io.ChunkedByteBuffer

/** Spark's memory store, with the methods that Firesteel overrides made public.
  *
  * @param evicted hears of each block that Spark's own code pushes out
  */
private[spark] abstract class OpenMemoryStore(blocks: BlockManagerAccess, evicted: BlockId => Unit)
    extends MemoryStore(
      blocks.conf,
      blocks.locks,
      blocks.manager.serializerManager,
      blocks.memory,
      new ReportedEvictions(blocks, evicted)
    ) {
  type Unrolled[T] = Either[PartiallySerializedBlock[T], Long]

  private val inheritedPut =
    MethodHandles.lookup.unreflectSpecial(CoreInternals.putIteratorAsBytes, classOf[OpenMemoryStore])

  /** Stands for both forms of `putIteratorAsBytes`. `putOnHeap` runs Spark's own. */
  protected def putSerialized[T](id: BlockId, values: Iterator[T], tag: ClassTag[T], checksum: Option[Checksum])(
      putOnHeap: => Unrolled[T]
  ): Unrolled[T]

  override def putIteratorAsBytes[T](
      id: BlockId,
      values: Iterator[T],
      tag: ClassTag[T],
      mode: MemoryMode
  ): Unrolled[T] =
    putSerialized(id, values, tag, None)(super.putIteratorAsBytes(id, values, tag, mode))

  /** The form that later Spark releases call instead. */
  def putIteratorAsBytes[T](
      id: BlockId,
      values: Iterator[T],
      tag: ClassTag[T],
      mode: MemoryMode,
      checksum: Option[Checksum]
  ): Unrolled[T] = putSerialized(id, values, tag, checksum) {
    inheritedPut.invokeWithArguments(this, id, values, tag, mode, checksum).asInstanceOf[Unrolled[T]]
  }

  override def putIteratorAsValues[T](
      id: BlockId,
      values: Iterator[T],
      mode: MemoryMode,
      tag: ClassTag[T]
  ): Either[PartiallyUnrolledIterator[T], Long] = super.putIteratorAsValues(id, values, mode, tag)

  override def putBytes[T: ClassTag](
      id: BlockId,
      size: Long,
      mode: MemoryMode,
      bytes: () => ChunkedByteBuffer
  ): Boolean =
    super.putBytes(id, size, mode, bytes)

  override def evictBlocksToFreeSpace(forBlock: Option[BlockId], space: Long, mode: MemoryMode): Long =
    super.evictBlocksToFreeSpace(forBlock, space, mode)

  protected final def bytesIn(entry: AnyRef): Option[ChunkedByteBuffer] =
    Some(entry).collect { case serialized: SerializedMemoryEntry[_] => serialized.buffer }
}

private final class ReportedEvictions(blocks: BlockManagerAccess, evicted: BlockId => Unit)
    extends BlockEvictionHandler {
  override def dropFromMemory[T: ClassTag](
      id: BlockId,
      data: () => Either[Array[T], ChunkedByteBuffer]
  ): StorageLevel = {
    val level = blocks.manager.dropFromMemory(id, data)
    evicted(id)
    level
  }
}
