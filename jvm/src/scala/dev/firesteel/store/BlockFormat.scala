package dev.firesteel.store

import java.io.{InputStream, OutputStream, PushbackInputStream}

import dev.firesteel.ffi.{BatchFile, FiledBatch, LeaseInputStream}
import dev.firesteel.format.{Frame, FrameKind, FrameReader}
import dev.firesteel.serializer.fused.SharedShape
import dev.firesteel.serializer.{BlockOutput, FiresteelInstance, StreamPurpose}
import org.apache.spark.serializer.Serializer

/** How a cached partition lies in its bytes: as frames of records, or as a file of a DataFrame's batches. */
private[firesteel] final class BlockFormat(serializer: Serializer) {
  private def instance = serializer.newInstance().asInstanceOf[FiresteelInstance]

  /** @param shape what the other blocks of its RDD have shown of their records */
  private[store] def writer(out: OutputStream, shape: => Option[SharedShape] = None): BlockWriter = new BlockWriter(
    out,
    { () =>
      val records = instance.writer(out, StreamPurpose.Block)
      shape.foreach(records.share)
      records
    }
  )

  /** Makes a serialization stream that Spark opens on `out` write a block. */
  def mark(out: OutputStream): OutputStream = new BlockOutput(out, () => writer(out))

  /** Whether a record is a batch of a cached DataFrame, which is bytes already whatever its level says. */
  def isEncoded(record: Any): Boolean = record.isInstanceOf[EncodedBatch]

  def read[T](block: InputStream): Iterator[T] = {
    val nextRun = peek(block) match {
      case (in, BatchFile.FirstByte) =>
        // A scan is done with each batch before it asks for the next. Anyone else may keep them, and so gets copies.
        val batches = batchesIn(in, isInPlace = CurrentRequest.columns.nonEmpty)
        () => if (batches.hasNext) Array[AnyRef](FiresteelCachedBatch.of(batches.next())) else { in.close(); null }
      case (in, _) =>
        val reader = instance.reader(in, StreamPurpose.Block)
        () => reader.nextRun()
    }
    new RunIterator(nextRun).asInstanceOf[Iterator[T]]
  }

  /** Throws an `IOException` if a block is damaged, and closes it. Of DataFrames it checks only `columns`, if any. */
  def check(block: InputStream, columns: Array[Int]): Unit =
    try
      peek(block) match {
        case (in, BatchFile.FirstByte) => batchesIn(in, isInPlace = true).foreach(_.bytes.check(columns))
        case (in, _) => checkFrames(new FrameReader(in, 1 << 10))
      }
    finally block.close()

  private def checkFrames(frames: FrameReader): Unit = {
    var ended = false
    while (!ended) {
      if (!frames.next()) throw Frame.damaged("the block has no end")
      if (frames.kind.hasBatch) frames.batch.check()
      ended = frames.kind == FrameKind.End
    }
    if (frames.next()) throw Frame.damaged("the block goes on past its end")
  }

  private def batchesIn(in: InputStream, isInPlace: Boolean): Iterator[FiledBatch] = in match {
    case block: LeaseInputStream if isInPlace => BatchFile.list(block.lease, block.lease.length).iterator
    case _ => BatchFile.read(in)
  }

  /** A stream of the whole block, and its first byte. */
  private def peek(block: InputStream): (InputStream, Int) = block match {
    case inPlace: LeaseInputStream => (inPlace, new LeaseInputStream(inPlace.lease, () => ()).read())
    case _ =>
      val in = new PushbackInputStream(block)
      val first = in.read()
      if (first >= 0) in.unread(first)
      (in, first)
  }
}

private[firesteel] object BlockFormat {

  /** The records of a cached DataFrame's RDD. By name, since an application may have no Spark SQL. */
  val CachedBatchClass: String = "org.apache.spark.sql.columnar.CachedBatch"
}
