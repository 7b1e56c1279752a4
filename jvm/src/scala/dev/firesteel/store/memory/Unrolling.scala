package dev.firesteel.store.memory

import java.io.OutputStream
import java.util.Arrays
import java.util.zip.{CheckedOutputStream, Checksum}

import scala.collection.AbstractIterator

import dev.firesteel.serializer.fused.SharedShape
import dev.firesteel.store.{BlockFormat, MemoryAccount, StoredBlock, TaskResources}

/** A partition on its way into native memory, for as long as the pool gives room.
  *
  * As an iterator it gives all the partition's records. So one that was begun can be handed to Spark's block manager, and
  * the memory store, which knows it, carries on.
  */
private[store] final class Unrolling[T] private[memory] (
    source: Iterator[T],
    draft: BlockDraft,
    val account: MemoryAccount,
    checksum: Option[Checksum],
    format: BlockFormat,
    tasks: TaskResources
) extends AbstractIterator[T] {
  private[this] val writer = format.writer(checksum.fold[OutputStream](draft)(new CheckedOutputStream(draft, _)))
  private[this] var isEnded = false
  private[this] var isClaimed = false
  private[this] lazy val records = overflow.values

  private[memory] def share(shape: SharedShape): Unit = writer.share(shape)

  /** Whether the records so far are all in the pool, and as good as their copies would be. */
  def isPassable: Boolean = draft.fits && writer.isFrozen

  def hasEnded: Boolean = isEnded

  /** Whether someone has taken its records. */
  def isUsed: Boolean = isClaimed

  /** Writes a few more records and returns them. A run ends with its frame, which bounds the heap that it holds. */
  def writeRun(): Array[AnyRef] = {
    val run = new Array[AnyRef](Unrolling.RunRecords)
    val emitted = writer.recordsEmitted
    var count = 0
    while (count < run.length && writer.isFrozen && writer.recordsEmitted == emitted && hasMore) {
      val record = source.next().asInstanceOf[AnyRef]
      writer.write(record)
      run(count) = record
      count += 1
    }
    if (count == run.length) run else Arrays.copyOf(run, count)
  }

  private[memory] def complete(): Either[OverflowingBlock[T], StoredBlock] = draft.discardOnFailure {
    isClaimed = true
    while (draft.fits && hasMore) writer.write(source.next().asInstanceOf[AnyRef])
    if (draft.fits) writer.finish()
    if (draft.fits) Right(draft.seal(trusted = true)) else Left(overflow)
  }

  /** All its records, for a reader that will not store them. */
  def taken(): Iterator[T] = records

  /** Harmless once it has become a block. */
  def discard(): Unit = draft.discard()

  override def hasNext: Boolean = records.hasNext
  override def next(): T = records.next()

  private def hasMore: Boolean = !isEnded && (source.hasNext || {
    isEnded = true
    false
  })

  private def overflow = {
    isClaimed = true
    new OverflowingBlock(draft, writer, if (isEnded) Iterator.empty else source, format, tasks)
  }
}

private[memory] object Unrolling {
  private final val RunRecords = 512
}
