package dev.firesteel.serializer

import java.io.OutputStream

import scala.reflect.ClassTag
import scala.util.control.NonFatal

import dev.firesteel.conf.{Compression, ObjectMode}
import dev.firesteel.ffi.CodecWork
import dev.firesteel.format.{Frame, FrameKind, FrameWriter}
import dev.firesteel.serializer.columns.{ColumnWriter, LinkedRecords}
import dev.firesteel.serializer.core.{ArrayKind, FinalFailure, TypeSerializer, WriteContext}
import dev.firesteel.serializer.fused.{FusedPath, ShapeLearner, SharedShape}
import dev.firesteel.serializer.rows.{RowSink, ShuffleClassIds}
import dev.firesteel.util.TimeSampler
import org.apache.spark.serializer.SerializationStream
import org.apache.spark.storage.memory.firesteel.CoreInternals

/** What a stream is for, where that is known from the start. */
private[firesteel] sealed trait StreamPurpose

private[firesteel] object StreamPurpose {

  /** A cached partition: all column batches, and closed by its record count. */
  case object Block extends StreamPurpose

  /** One value in one buffer: a single row frame. */
  case object Value extends StreamPurpose

  /** Anything else: row frames until the stream proves long, and again if it is flushed often. */
  case object Stream extends StreamPurpose
}

/** Writes records as frames. A record is copied before its call returns, `flush` emits all that is
  * held, and nothing needs `close` to be freed: Spark's shuffle writers rely on all three.
  *
  * @param shapesOfPairs what the task's other streams of pairs have learned; empty if records must not be fused
  */
private[firesteel] final class RecordWriter(
    out: OutputStream,
    purpose: StreamPurpose,
    compression: Compression,
    objects: ObjectMode,
    classes: CatalogClasses,
    classIds: Option[ShuffleClassIds],
    shapesOfPairs: Option[() => ShapeLearner]
) extends SerializationStream {
  import RecordWriter._

  private[this] val frames = new FrameWriter(out)
  private[this] val context: WriteContext = new WriteContext(classes) {
    override def detach(kind: ArrayKind, array: AnyRef, length: Int): Int =
      if (purpose == StreamPurpose.Value) -1
      else {
        try DetachedArrays.write(out, compression, kind, array, length)
        catch { case NonFatal(cause) => throw new FinalFailure(cause) }
        rawBytes += length.toLong * kind.elementBytes
        unfinished = true
        detached += 1
        detached - 1
      }
  }
  private[this] val retries = new RecordRetries(context, classes, objects, put, () => abandonRecord())
  private[this] var rows = new RowSink(context, frames.head)
  private[this] var columns: ColumnWriter = _
  private[this] var columnar = false
  private[this] var fused = new FusedPath(shapesOfPairs.map(_ => new ShapeLearner))
  private[this] val linked = new LinkedRecords

  // Only blocks are timed.
  private[this] val sampler = if (purpose == StreamPurpose.Block) new TimeSampler else null
  private[this] var untimed = if (sampler == null) Long.MaxValue else 0L

  /** Whether keys and values are being written. It changes only between frames. */
  private[this] var paired = false
  private[this] var inFrame = 0
  private[this] var rowStart = 0
  private[this] var detached = 0
  private[this] var emitted = 0L
  private[this] var emittedAtFlush = 0L
  private[this] var rawBytes = 0L
  private[this] var batchBytes = MaxBytes

  /** Whether the last frame promised another. */
  private[this] var unfinished = false
  private[this] var finished = false
  private[this] var closed = false

  if (purpose == StreamPurpose.Block) useColumns()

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

  /** Call before the first record. */
  def share(shape: SharedShape): Unit = fused = new FusedPath(shapesOfPairs.map(_ => new ShapeLearner(shape)))

  def isFused: Boolean = fused.writer != null

  def write(value: AnyRef): Unit = {
    untimed -= 1
    if (untimed < 0) putTimed(value) else if (!putFused(value)) putGenerally(value)
    inFrame += 1
    if (isFull && purpose != StreamPurpose.Value) {
      emit(Frame.Continues)
      useColumns()
    }
  }

  private def putTimed(value: AnyRef): Unit = {
    val start = System.nanoTime
    if (!putFused(value)) putGenerally(value)
    val nanos = System.nanoTime - start
    // A large array has been encoded meanwhile, which the codecs count themselves.
    if (detached == 0) CodecWork.current.encodeNanos += sampler.weigh(nanos)
    untimed = sampler.nextGap().toLong
  }

  private def putFused(value: AnyRef): Boolean = isFused && {
    rowStart = frames.head.length
    try fused.writer.write(lane, value)
    catch {
      // The general path will say what is wrong, and where.
      case NonFatal(_) | _: StackOverflowError =>
        abandonRecord()
        false
    }
  }

  private def putGenerally(value: AnyRef): Unit = {
    try put(value, retries.stockSerializerFor(value))
    catch { case failure: Throwable => retries.recover(value, failure) }
    if (context.linked) linked.add(inFrame)
    context.endRecord()
    fused.missed(lane, value, sink, hasLastingTags = columnar || rows.classIds.nonEmpty, emitted + inFrame)
  }

  private def sink = if (columnar) columns.root else rows

  private def lane: Int = if (paired) inFrame & 1 else 0

  private def put(value: AnyRef, serializer: TypeSerializer): Unit = {
    rowStart = frames.head.length
    if (serializer == null) sink.putObject(lane, value) else sink.putAs(lane, value, serializer)
  }

  override def flush(): Unit = {
    emitLast()
    if (purpose == StreamPurpose.Stream && emitted - emittedAtFlush < RowsBeforeColumns && columnar) {
      columnar = false
      fused.sinkChanged()
    }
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
    if (purpose != StreamPurpose.Block) emitLast()
    else if (!finished) {
      finished = true
      if (inFrame > 0) emit(Frame.Continues)
      frames.head.unsigned(emitted)
      frames.emit(FrameKind.End, 0)
      CodecWork.current.blockRawBytes = rawBytes
    }

  // A shuffle task may have 200 streams of pairs open, so their batches are small.
  private def isFull: Boolean =
    detached > 0 || {
      if (columnar) inFrame >= MaxRecords || columns.bytes >= (if (paired) MaxPairedBytes else batchBytes)
      else inFrame >= RowsBeforeColumns || frames.headBytes >= MaxRowBytes
    } && !(paired && (inFrame & 1) == 1 && inFrame < MaxRecords)

  private def useColumns(): Unit = if (!columnar) {
    if (columns == null) columns = new ColumnWriter(context)
    fused.sinkChanged()
    columnar = true
  }

  private def beginPairs(): Unit = {
    if (inFrame > 0) emit(Frame.Continues)
    paired = true
    // A frame names every class of its shape, so only shuffles and spills may borrow one from unrelated records.
    if (emitted == 0) fused = new FusedPath(shapesOfPairs.map(_()))
    if (CoreInternals.isShuffleBuffer(out)) rows.classIds = classIds
  }

  /** A row is cut off. Columns keep its parts, but past the record count, where nobody reads. */
  private def abandonRecord(): Unit = {
    fused.stop()
    frames.head.length = rowStart
    context.endRecord()
    emit(Frame.Continues)
    val ids = rows.classIds
    rows = new RowSink(context, frames.head)
    rows.classIds = ids
    if (columns != null) columns = new ColumnWriter(context)
  }

  private def emitLast(): Unit = if (inFrame > 0) emit(0)
  else if (unfinished) {
    unfinished = false
    frames.emit(FrameKind.Rows, 0)
  }

  private def emit(continues: Int): Unit = {
    val flags = continues | (if (linked.nonEmpty) Frame.Linked else 0) | (if (paired) Frame.Paired else 0)
    val records = inFrame
    emitted += records
    inFrame = 0
    detached = 0
    unfinished = continues != 0
    context.endFrame()
    if (columnar) emitColumns(flags, records)
    else {
      rows.endFrame()
      frames.emit(FrameKind.Rows, flags)
    }
    linked.clear()
  }

  private def emitColumns(flags: Int, records: Int): Unit = {
    val (schema, group) = columns.schemaAndColumns
    val held = columns.bytes
    rawBytes += held
    columns.bytes = 0
    group.encodeFor(out, compression) { batch =>
      // Values that do not shrink gain nothing from a large batch, and the copies of a small one stay in the cache.
      batchBytes = if (batch.length > held - held / 5) MaxBytes / 2 else MaxBytes
      frames.head.count(records)
      frames.head.sized(schema)
      linked.writeTo(frames.head)
      frames.emit(FrameKind.Columns, flags, batch)
    }
  }
}

private object RecordWriter {
  private final val RowsBeforeColumns = 128
  private final val MaxRowBytes = 16 << 10
  private final val MaxRecords = 16384
  private final val MaxBytes = 512 << 10
  private final val MaxPairedBytes = 56 << 10
}
