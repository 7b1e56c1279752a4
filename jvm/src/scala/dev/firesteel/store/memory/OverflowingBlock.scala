package dev.firesteel.store.memory

import java.io.OutputStream

import dev.firesteel.store.{BlockFormat, BlockWriter, TaskResources}
import org.apache.commons.io.IOUtils

/** A partition that outgrew the pool: its start is encoded, and `rest` is unread. Use it once. */
private final class OverflowingBlock[T](
    draft: BlockDraft,
    writer: BlockWriter,
    rest: Iterator[T],
    format: BlockFormat,
    tasks: TaskResources
) {
  private val held = tasks.closeAtTaskEnd(() => draft.discard())

  def discard(): Unit = held.close()

  /** Writes the whole block, and closes `out`. */
  def writeTo(out: OutputStream): Unit =
    try {
      val start = draft.drain()
      try IOUtils.copyLarge(start, out, new Array[Byte](1 << 16))
      finally start.close()
      draft.divertTo(out)
      while (rest.hasNext) writer.write(rest.next())
      writer.finish()
      out.close()
    } finally discard()

  def values: Iterator[T] =
    try {
      writer.finish()
      format.read[T](draft.drain()) ++ rest
    } finally discard()
}
