package dev.firesteel.store

import java.io.OutputStream

import scala.reflect.ClassTag

import dev.firesteel.ffi.{BatchFile, CodecWork}
import dev.firesteel.serializer.RecordWriter
import org.apache.spark.serializer.SerializationStream

/** Writes one block: a file of batches if its first record is a DataFrame's, and otherwise frames of records. */
private[store] final class BlockWriter(out: OutputStream, newRecordWriter: () => RecordWriter)
    extends SerializationStream {
  private[this] var records: RecordWriter = _
  private[this] var batches: BatchFile.Writer = _
  private[this] var decodedBytes = 0L
  private[this] var isFinished = false

  def write(value: Any): Unit = if (records != null) records.write(value.asInstanceOf[AnyRef]) else writeOther(value)

  /** Completes the block, once, and leaves its output open. */
  def finish(): Unit =
    if (batches == null) recordWriter.finish()
    else if (!isFinished) {
      isFinished = true
      batches.finish()
      CodecWork.current.blockRawBytes = decodedBytes
    }

  override def writeObject[T: ClassTag](value: T): SerializationStream = {
    write(value)
    this
  }

  override def flush(): Unit = if (records != null) records.flush() else out.flush()

  override def close(): Unit =
    try finish()
    finally out.close()

  private def recordWriter = {
    if (records == null) records = newRecordWriter()
    records
  }

  private def writeOther(value: Any): Unit = value match {
    case batch: EncodedBatch =>
      if (batches == null) batches = new BatchFile.Writer(out)
      batches.append(batch.filed)
      decodedBytes += batch.sizeInBytes
    case _ =>
      require(batches == null, "a cached DataFrame has a record that is not a batch")
      recordWriter.write(value.asInstanceOf[AnyRef])
  }
}
