package dev.firesteel.store

import java.io.{InputStream, OutputStream}

import dev.firesteel.format.{Frame, FrameKind, FrameReader}
import dev.firesteel.serializer.{BlockOutput, EncodedBatch, FiresteelInstance, RecordWriter, StreamPurpose}
import org.apache.spark.serializer.Serializer

/** How a cached partition's records lie in its bytes. */
private[firesteel] final class BlockFormat(serializer: Serializer) {
  private def instance = serializer.newInstance().asInstanceOf[FiresteelInstance]

  private[store] def writer(out: OutputStream): RecordWriter = instance.writer(out, StreamPurpose.Block)

  /** Makes a serialization stream that Spark opens on `out` write a block. */
  def mark(out: OutputStream): OutputStream = new BlockOutput(out)

  /** Whether a record is a batch of a cached DataFrame, which is bytes already whatever its level says. */
  def isEncoded(record: Any): Boolean = record.isInstanceOf[EncodedBatch]

  /** Such a batch as Spark may keep it on the heap, and measure it. */
  def detached[T](batch: T): T = {
    batch.asInstanceOf[EncodedBatch].detach()
    batch
  }

  def read[T](in: InputStream): Iterator[T] = {
    val reader = instance.reader(in, StreamPurpose.Block)
    new RunIterator(() => reader.nextRun()).asInstanceOf[Iterator[T]]
  }

  /** Throws an `IOException` if a block is damaged, and closes `in`. Of DataFrames it checks only `columns`, if any. */
  def check(in: InputStream, columns: Array[Int]): Unit =
    try {
      val frames = new FrameReader(in, 1 << 10)
      var ended = false
      while (!ended) {
        if (!frames.next()) throw Frame.damaged("the block has no end")
        if (frames.kind.hasBatch)
          frames.batch.check(if (frames.kind == FrameKind.CachedBatch) columns else Array.emptyIntArray)
        ended = frames.kind == FrameKind.End
      }
      if (frames.next()) throw Frame.damaged("the block goes on past its end")
    } finally in.close()
}
