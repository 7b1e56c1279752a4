package dev.firesteel.serializer.rows

import java.util.ArrayList

import dev.firesteel.format.ByteWriter
import dev.firesteel.serializer.core.{ArrayKind, LaneSink, StringBytes, TypeSerializer, WriteContext}
import org.apache.spark.unsafe.Platform

/** The varint before each object in a row frame. */
private[rows] object RowTag {
  final val Null = 0

  /** An ordinal follows. */
  final val Reference = 1

  /** A descriptor follows, and takes the frame's next local number. */
  final val Define = 2

  // From here on, the low bits say what the number above them means.
  final val Builtin = 0
  final val Local = 1
  final val Shared = 2
  final val First = 3

  // Of three built-in serializers.
  final val OfString = First + 3 * 3
  final val OfInt = First + 4 * 3
  final val OfLong = First + 5 * 3

  def apply(space: Int, number: Int): Int = First + number * 3 + space
}

/** Writes objects one after another, entirely on the JVM. */
private[firesteel] final class RowSink(shared: WriteContext, out: ByteWriter) extends LaneSink(shared) {

  /** Set for a shuffle, whose frames hold one record each and could not afford class names. */
  var classIds: Option[ShuffleClassIds] = None

  private[this] val recentClasses = new Array[Class[_]](16)
  private[this] val recentSerializers = new Array[TypeSerializer](16)
  private[this] val named = new ArrayList[TypeSerializer]
  private[this] var tags = new Array[Int](4)

  /** The next frame must define its classes anew. */
  def endFrame(): Unit = if (classIds.isEmpty) named.clear()

  override def putByte(lane: Int, value: Byte): Unit = out.byte(value.toInt)
  override def putInt(lane: Int, value: Int): Unit = out.signed(value.toLong)
  override def putLong(lane: Int, value: Long): Unit = out.signed(value)
  override def putFloat(lane: Int, value: Float): Unit = out.fixed32(java.lang.Float.floatToRawIntBits(value))
  override def putDouble(lane: Int, value: Double): Unit = out.fixed64(java.lang.Double.doubleToRawLongBits(value))
  override def putCount(lane: Int, value: Int): Unit = out.signed(value.toLong)

  override def putBlob(lane: Int, value: Array[Byte], length: Int): Unit = {
    out.count(length)
    out.raw(value, 0, length)
  }

  override def putString(lane: Int, value: String): Unit =
    if (value == null) out.count(0)
    else {
      val latin1 = StringBytes.latin1(value)
      if (latin1 != null) {
        out.unsigned(latin1.length * 2L + 1)
        out.raw(latin1, 0, latin1.length)
      } else {
        out.unsigned(value.length * 2L)
        val at = out.open(value.length * 2L)
        StringBytes.putUtf16(value, out.bytes, at)
      }
    }

  override def putElements(lane: Int, kind: ArrayKind, array: AnyRef, length: Int): Unit = {
    val size = length.toLong * kind.elementBytes
    val at = out.open(size)
    Platform.copyMemory(array, kind.baseOffset, out.bytes, Platform.BYTE_ARRAY_OFFSET.toLong + at, size)
  }

  override protected def putNull(lane: Int): Unit = out.count(RowTag.Null)

  override protected def putReference(lane: Int, ordinal: Int): Unit = {
    out.count(RowTag.Reference)
    out.count(ordinal)
  }

  override protected def serializerFor(lane: Int, cls: Class[_]): TypeSerializer = {
    // Hashes differ in each JVM, so without probing some runs would be much slower than others.
    val first = System.identityHashCode(cls) & 15
    val last = (first + 4) & 15
    var slot = first
    while (slot != last && (recentClasses(slot) ne cls) && recentClasses(slot) != null) slot = (slot + 1) & 15
    if (recentClasses(slot) eq cls) recentSerializers(slot)
    else {
      val serializer = context.serializerFor(cls)
      if (recentClasses(slot) == null) {
        recentClasses(slot) = cls
        recentSerializers(slot) = serializer
      }
      serializer
    }
  }

  override def putTag(lane: Int, tag: Int, width: Int): Unit = out.count(tag)

  /** Only with `classIds`, since other tags end with their frame. */
  override def placeFor(lane: Int, serializer: TypeSerializer): (Int, LaneSink) =
    if (serializer.builtinId >= 0) (RowTag(RowTag.Builtin, serializer.builtinId), this)
    else (RowTag(RowTag.Shared, classIds.get.idOf(serializer.descriptor.bytes)), this)

  override protected def open(lane: Int, serializer: TypeSerializer): LaneSink = {
    if (serializer.builtinId >= 0) out.count(RowTag(RowTag.Builtin, serializer.builtinId))
    else {
      var index = 0
      while (index < named.size && (named.get(index) ne serializer)) index += 1
      if (index < named.size) out.count(tags(index)) else introduce(serializer)
    }
    this
  }

  private def introduce(serializer: TypeSerializer): Unit = {
    val index = named.size
    if (index == tags.length) tags = java.util.Arrays.copyOf(tags, index * 2)
    classIds match {
      case Some(ids) =>
        tags(index) = RowTag(RowTag.Shared, ids.idOf(serializer.descriptor.bytes))
        out.count(tags(index))
      case None =>
        tags(index) = RowTag(RowTag.Local, index)
        out.count(RowTag.Define)
        out.sized(serializer.descriptor.bytes)
    }
    named.add(serializer)
  }
}
