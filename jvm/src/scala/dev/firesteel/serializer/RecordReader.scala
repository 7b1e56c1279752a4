package dev.firesteel.serializer

import java.io.{EOFException, IOException, InputStream}

import scala.reflect.ClassTag
import scala.util.control.NonFatal

import dev.firesteel.format.{Frame, FrameKind, FrameReader}
import dev.firesteel.serializer.columns.{ColumnReader, LinkedRecords}
import dev.firesteel.serializer.core.{ReadContext, Refusal, StreamClasses}
import dev.firesteel.serializer.rows.{RowSource, ShuffleClassIds}
import org.apache.spark.serializer.DeserializationStream

/** Reads what a [[RecordWriter]] wrote.
  *
  * Spark takes any `EOFException` for the normal end, so one is thrown only there.
  */
private[firesteel] final class RecordReader(
    in: InputStream,
    purpose: StreamPurpose,
    classes: StreamClasses,
    classIds: Option[ShuffleClassIds]
) extends DeserializationStream {

  private[this] val frames = new FrameReader(
    in,
    purpose match {
      case StreamPurpose.Value => in.available() + 8
      // Its batches are decoded where they lie, so only their heads need copying.
      case StreamPurpose.Block => 1 << 10
      case StreamPurpose.Stream => 8 << 10
    }
  )
  private[this] val context = new ReadContext(classes)
  private[this] val rows = new RowSource(context, frames.head, classIds)
  private[this] var columns: ColumnReader = _

  /** Records put together from columns, but not yet handed out. */
  private[this] var ready = new Array[AnyRef](0)
  private[this] var taken = 0
  private[this] var inRows = false
  private[this] var expected = 0L
  private[this] var ended = false
  private[this] var closed = false

  def hasNext: Boolean = taken < ready.length || inRows && (frames.head.remaining > 0 || nextShortRows()) || advance()

  private def nextShortRows(): Boolean = frames.nextShortRows() && {
    beginRows()
    if (!context.detached.isEmpty) context.detached.clear()
    inRows
  }

  private def beginRows(): Unit = {
    context.linked = frames.has(Frame.Linked)
    if (!context.constants.isEmpty) context.constants.clear()
    rows.beginFrame()
    inRows = frames.head.remaining > 0
  }

  /** Call only after `hasNext`. */
  private def read(): AnyRef = {
    val index = taken
    if (index < ready.length) {
      taken = index + 1
      ready(index)
    } else readRow()
  }

  /** As many records as are at hand. At the end it closes the stream, and returns null. */
  def nextRun(): Array[AnyRef] =
    if (!hasNext) {
      close()
      null
    } else if (taken == 0 && ready.length > 0) {
      taken = ready.length
      ready
    } else Array(read())

  private def readRow(): AnyRef =
    try {
      val value = if (context.linked) readLinkedRow() else rows.getObject(0)
      context.endRecord()
      value
    } catch { case failure: Throwable => throw unreadable(failure) }

  private def readLinkedRow(): AnyRef = context.readDeeply(rows.mark())(rows.getObject(0))

  override def readObject[T: ClassTag](): T = if (hasNext) read().asInstanceOf[T] else throw new EOFException

  override def readValue[T: ClassTag](): T =
    if (hasNext) read().asInstanceOf[T] else throw Frame.damaged("a key has no value")

  override def asIterator: Iterator[Any] = new Records[Any] {
    override def next(): Any = first()
  }

  override def asKeyValueIterator: Iterator[(Any, Any)] = new Records[(Any, Any)] {
    override def next(): (Any, Any) = {
      if (!this.hasNext) first()
      if (inRows && taken == ready.length && !context.linked) readPair() else (read(), readValue[Any]()(ClassTag.Any))
    }
  }

  private def readPair(): (Any, Any) =
    try {
      val key = rows.getObject(0)
      context.endRecord()
      (key, if (frames.head.remaining > 0) readRow() else readValue[Any]()(ClassTag.Any))
    } catch { case failure: Throwable => throw unreadable(failure) }

  private abstract class Records[T] extends scala.collection.AbstractIterator[T] {
    final override def hasNext: Boolean = RecordReader.this.hasNext || {
      close()
      false
    }

    protected final def first(): AnyRef = if (hasNext) read() else throw new NoSuchElementException("End of stream")
  }

  override def close(): Unit = if (!closed) {
    closed = true
    in.close()
  }

  private def advance(): Boolean =
    try {
      if (!inColumns) nextFrame()
      if (inColumns) {
        ready = columns.next()
        taken = 0
      }
      !ended
    } catch { case failure: Throwable => throw unreadable(failure) }

  private def inColumns: Boolean = columns != null && columns.hasNext

  private def nextFrame(): Unit = {
    inRows = false
    context.detached.clear()
    while (!ended && !inColumns && !inRows && taken == ready.length) {
      if (frames.next()) beginFrame()
      else if (purpose == StreamPurpose.Block) throw Frame.damaged("the block has no end")
      else ended = true
    }
  }

  private def beginFrame(): Unit = {
    context.constants.clear()
    frames.kind match {
      case FrameKind.Rows =>
        beginRows()
        if (!inRows) context.detached.clear()
      case FrameKind.Columns => beginColumns()
      case FrameKind.ArrayPiece => context.detached.add(DetachedArrays.read(frames))
      case FrameKind.End =>
        if (frames.head.unsigned() != expected) throw Frame.damaged("the block has lost or gained records")
        if (purpose == StreamPurpose.Block && frames.next()) throw Frame.damaged("the block goes on past its end")
        expected = 0
        ended = purpose == StreamPurpose.Block
      case FrameKind.Unknown(kind) =>
        throw Frame.damaged(s"frame kind $kind is unknown, and may come from a later release")
    }
  }

  private def beginColumns(): Unit = {
    val records = frames.head.count()
    if (columns == null || !frames.head.skipIfSized(columns.schema))
      columns = new ColumnReader(context, frames.head.sized())
    columns.load(
      frames.batch,
      records,
      frames.has(Frame.Paired),
      LinkedRecords.read(frames.head, frames.has(Frame.Linked))
    )
    expected += records
    if (records == 0) context.detached.clear()
  }

  private def unreadable(failure: Throwable): Throwable = failure match {
    // Spark acts on the type of its own errors, such as a failed fetch or a killed task.
    case _ if failure.getClass.getName.startsWith("org.apache.spark.") => failure
    case NonFatal(_) | _: StackOverflowError =>
      Refusal.ofReading(failure).getOrElse {
        if (failure.isInstanceOf[IOException] && !failure.isInstanceOf[EOFException]) failure
        else new IOException(s"Firesteel cannot read a record: $failure", failure)
      }
    case _ => failure
  }
}
