package dev.firesteel.serializer

import java.io.OutputStream

import scala.reflect.ClassTag
import scala.util.control.NonFatal

import dev.firesteel.bridge.CodecWork
import dev.firesteel.conf.{Compression, Objects}
import dev.firesteel.frame.{Frame, FrameWriter}
import dev.firesteel.serializer.codec._
import dev.firesteel.serializer.column.ColumnWriter
import dev.firesteel.serializer.row.{ClassRegistry, RowSink}
import org.apache.spark.serializer.SerializationStream

/** What a stream is for, where that is known from the start. */
private[firesteel] sealed trait Purpose

private[firesteel] object Purpose {

  /** A cached partition: all column batches, and closed by its record count. */
  case object Block extends Purpose

  /** One value in one buffer: a single row frame. */
  case object Value extends Purpose

  /** Anything else: row frames until the stream proves long, and again if it is flushed often. */
  case object Stream extends Purpose
}

/** Writes records as frames. A record is copied before its call returns, `flush` emits all that is
  * held, and nothing needs `close` to be freed: Spark's shuffle writers rely on all three.
  */
private[firesteel] final class RecordWriter(
    out: OutputStream,
    purpose: Purpose,
    compression: Compression,
    objects: Objects,
    classes: Classes
) extends SerializationStream {
  import RecordWriter._

  private[this] val frames = new FrameWriter(out)
  private[this] val context: WriteContext = new WriteContext(classes) {
    override def detach(kind: ArrayKind, array: AnyRef, length: Int): Int =
      if (purpose == Purpose.Value) -1
      else {
        try DetachedArrays.write(out, compression, kind, array, length)
        catch { case NonFatal(cause) => throw new FinalFailure(cause) }
        rawBytes += length.toLong * kind.elementBytes
        unfinished = true
        detached += 1
        detached - 1
      }
  }
  private[this] val retries = new RecordRetries(context, objects, put, () => abandonRecord())
  private[this] var rows = new RowSink(context, frames.head)
  private[this] var columns: ColumnWriter = _
  private[this] var columnar = false

  /** Whether keys and values are being written. It changes only between frames. */
  private[this] var paired = false
  private[this] var inFrame = 0
  private[this] var rowStart = 0
  private[this] var detached = 0
  private[this] var emitted = 0L
  private[this] var emittedAtFlush = 0L
  private[this] var rawBytes = 0L

  /** Whether the last frame promised another. */
  private[this] var unfinished = false
  private[this] var finished = false
  private[this] var closed = false

  if (purpose == Purpose.Block) useColumns()

  override def writeObject[T: ClassTag](value: T): SerializationStream = {
    write(value.asInstanceOf[AnyRef])
    this
  }

  override def writeKey[T: ClassTag](key: T): SerializationStream = {
    if (!paired) beginPairs()
    writeObject(key)
  }

  override def writeAll[T: ClassTag](values: Iterator[T]): SerializationStream = {
    while (values.hasNext) write(values.next().asInstanceOf[AnyRef])
    this
  }

  def write(value: AnyRef): Unit = value match {
    case table: Table if purpose == Purpose.Block => writeTable(table)
    case _ => writeRecord(value)
  }

  private def writeTable(table: Table): Unit = {
    if (inFrame > 0) emit(Frame.Continues)
    frames.head.count(table.numRows)
    frames.head.unsigned(table.sizeInBytes)
    frames.emit(Frame.Table | Frame.Continues, table.columns)
    table.done()
    rawBytes += table.sizeInBytes
    emitted += 1
  }

  private def writeRecord(value: AnyRef): Unit = {
    try put(value, retries.stockCodecFor(value))
    catch { case failure: Throwable => retries.recover(value, failure) }
    context.endRecord()
    inFrame += 1
    if (isFull && purpose != Purpose.Value) {
      emit(Frame.Continues)
      useColumns()
    }
  }

  private def put(value: AnyRef, codec: Codec): Unit = {
    val sink = if (columnar) columns.root else rows
    val lane = if (columnar && paired) inFrame & 1 else 0
    rowStart = frames.head.length
    if (codec == null) sink.putObject(lane, value) else sink.putAs(lane, value, codec)
  }

  override def flush(): Unit = {
    emitLast()
    if (purpose == Purpose.Stream && emitted - emittedAtFlush < RowsBeforeColumns) columnar = false
    emittedAtFlush = emitted
    out.flush()
  }

  override def close(): Unit = if (!closed) {
    closed = true
    try finish()
    finally out.close()
  }

  /** Completes the stream, once, and leaves its output open. */
  def finish(): Unit =
    if (purpose != Purpose.Block) emitLast()
    else if (!finished) {
      finished = true
      if (inFrame > 0) emit(Frame.Continues)
      frames.head.unsigned(emitted)
      frames.emit(Frame.End)
      CodecWork.current.blockRawBytes = rawBytes
    }

  // A shuffle task may have 200 streams of pairs open, so their batches are small.
  private def isFull: Boolean =
    detached > 0 || {
      if (columnar) inFrame >= MaxRecords || columns.bytes >= (if (paired) MaxPairedBytes else MaxBytes)
      else inFrame >= RowsBeforeColumns || frames.headBytes >= MaxRowBytes
    } && !(paired && (inFrame & 1) == 1 && inFrame < MaxRecords)

  private def useColumns(): Unit = {
    if (columns == null) columns = new ColumnWriter(context)
    columnar = true
  }

  private def beginPairs(): Unit = {
    if (inFrame > 0) emit(Frame.Continues)
    paired = true
    if (isShuffleBuffer(out)) rows.registry = ClassRegistry.active
  }

  /** A row is cut off. Columns keep its parts, but past the record count, where nobody reads. */
  private def abandonRecord(): Unit = {
    frames.head.length = rowStart
    context.endRecord()
    emit(Frame.Continues)
    val registry = rows.registry
    rows = new RowSink(context, frames.head)
    rows.registry = registry
    if (columns != null) columns = new ColumnWriter(context)
  }

  private def emitLast(): Unit = if (inFrame > 0) emit(0)
  else if (unfinished) {
    unfinished = false
    frames.emit(Frame.Rows)
  }

  private def emit(continues: Int): Unit = {
    val flags = continues | (if (context.linked) Frame.Linked else 0) | (if (paired) Frame.Paired else 0)
    val records = inFrame
    emitted += records
    inFrame = 0
    detached = 0
    unfinished = continues != 0
    context.endFrame()
    if (columnar) emitColumns(flags, records)
    else {
      rows.endFrame()
      frames.emit(Frame.Rows | flags)
    }
  }

  private def emitColumns(flags: Int, records: Int): Unit = {
    val (schema, group) = columns.schemaAndColumns
    rawBytes += columns.bytes
    columns.bytes = 0
    group.encode(compression) { batch =>
      frames.head.count(records)
      frames.head.sized(schema)
      frames.emit(Frame.Columns | flags, batch)
    }
  }
}

private object RecordWriter {
  private final val RowsBeforeColumns = 128
  private final val MaxRowBytes = 16 << 10
  private final val MaxRecords = 16384
  private final val MaxBytes = 512 << 10
  private final val MaxPairedBytes = 56 << 10

  /** The private buffer of the shuffle writer that flushes every record. */
  private def isShuffleBuffer(out: OutputStream): Boolean =
    out.isInstanceOf[java.io.ByteArrayOutputStream] && ShuffleBuffers(out.getClass.getName)

  private val ShuffleBuffers = Set(
    "org.apache.spark.shuffle.sort.UnsafeShuffleWriter$MyByteArrayOutputStream",
    "org.apache.spark.util.ExposedBufferByteArrayOutputStream"
  )
}
