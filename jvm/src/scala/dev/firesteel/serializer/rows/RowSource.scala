package dev.firesteel.serializer.rows

import java.io.IOException
import java.util.{ArrayList, Arrays}

import dev.firesteel.ffi.Jdk
import dev.firesteel.format.{ByteReader, Frame}
import dev.firesteel.serializer.core.{ArrayKind, LaneSource, ReadContext, StringBytes, TypeSerializer}
import dev.firesteel.serializer.types.BuiltinSerializers
import org.apache.spark.unsafe.Platform

/** Reads what a [[RowSink]] wrote. */
private[firesteel] final class RowSource(shared: ReadContext, in: ByteReader, classIds: Option[ShuffleClassIds])
    extends LaneSource(shared) {

  /** Built-in and shared serializers, as they are met. */
  private[this] var byTag = new Array[TypeSerializer](0)

  /** Kept past the end of a frame, since the next is likely to define the same classes. */
  private[this] val local = new ArrayList[TypeSerializer]
  private[this] var defined = 0

  def beginFrame(): Unit = defined = 0

  /** Returns what goes back to this place. */
  def mark(): () => Unit = {
    val (position, end, classes) = (in.position, in.position + in.remaining, defined)
    () => {
      in.reset(in.bytes, position, end)
      defined = classes
    }
  }

  override def getByte(lane: Int): Byte = in.byte()
  override def getInt(lane: Int): Int = in.signed().toInt
  override def getLong(lane: Int): Long = in.signed()
  override def getFloat(lane: Int): Float = java.lang.Float.intBitsToFloat(in.fixed32())
  override def getDouble(lane: Int): Double = java.lang.Double.longBitsToDouble(in.fixed64())
  override def getCount(lane: Int): Int = in.signed().toInt
  override def getBlob(lane: Int): Array[Byte] = in.sized()

  override def getString(lane: Int): String = {
    val header = in.unsigned()
    if ((header & 1) != 0) Jdk.latin1String(in.bytes, in.take(header >>> 1), (header >>> 1).toInt)
    else if (header == 0) null
    else StringBytes.fromUtf16(in.bytes, in.take(header), header.toInt)
  }

  override def getElements(lane: Int, kind: ArrayKind, length: Int): AnyRef = {
    val size = length.toLong * kind.elementBytes
    val at = in.take(size)
    val array = kind.create(length)
    Platform.copyMemory(in.bytes, Platform.BYTE_ARRAY_OFFSET.toLong + at, array, kind.baseOffset, size)
    array
  }

  /** Keys are mostly of these few classes, which need no call. */
  override def getObject(lane: Int): AnyRef = in.count() match {
    case tag if context.linked => tagged(tag)
    case RowTag.OfInt => Int.box(getInt(0))
    case RowTag.OfLong => Long.box(getLong(0))
    case RowTag.OfString => getString(0)
    case tag => tagged(tag)
  }

  private def tagged(tag: Int): AnyRef = {
    val known = if (tag < byTag.length) byTag(tag) else null
    if (known != null) readWith(known)
    else if (tag == RowTag.Null) null
    else if (tag == RowTag.Reference) context.referent(in.count())
    else readWith(if (tag == RowTag.Define) define() else lookUp(tag))
  }

  override protected def mayHold(lane: Int, count: Int): Boolean = count <= in.remaining

  private def define(): TypeSerializer = {
    if (defined == local.size) local.add(context.classes.resolve(in.sized()))
    else if (!in.skipIfSized(local.get(defined).descriptor.bytes))
      local.set(defined, context.classes.resolve(in.sized()))
    defined += 1
    local.get(defined - 1)
  }

  private def lookUp(tag: Int): TypeSerializer = {
    val number = (tag - RowTag.First) / 3
    (tag - RowTag.First) % 3 match {
      case RowTag.Local =>
        if (number < defined) local.get(number) else throw Frame.damaged("a class is used before it is defined")
      case RowTag.Builtin => remember(tag, BuiltinSerializers.forId(number))
      case _ =>
        val stored = classIds.flatMap(_.descriptorOf(number)).getOrElse {
          throw new IOException("Firesteel: shuffle data can be read only by the application that wrote it")
        }
        remember(tag, context.classes.resolve(stored))
    }
  }

  private def remember(tag: Int, serializer: TypeSerializer): TypeSerializer = {
    if (tag >= byTag.length) byTag = Arrays.copyOf(byTag, tag + 32)
    byTag(tag) = serializer
    serializer
  }
}
