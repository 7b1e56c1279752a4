package dev.firesteel.serializer.columns

import java.util.IdentityHashMap

import scala.collection.mutable.ArrayBuffer

import dev.firesteel.ffi.{
  BlobColumn,
  ByteColumn,
  DoubleColumn,
  FlatColumn,
  FlatColumnGroup,
  FloatColumn,
  IntColumn,
  LongColumn,
  TagColumn
}
import dev.firesteel.format.ByteWriter
import dev.firesteel.serializer.core.{ArrayKind, Lane, LaneSink, StringBytes, TypeSerializer, WriteContext}
import dev.firesteel.serializer.types.BuiltinSerializers

/** The columns behind a serializer's lanes, and the meaning of their tags. */
private[firesteel] object LaneColumns {

  // An object's tag is one of these, a variant's number from 1, or ~n for a reference to object n.
  final val Null = 0

  // A string's tag, which stands in a second column.
  final val Latin1 = 1
  final val Utf16 = 2

  def create(kind: Lane.Kind): FlatColumn = kind match {
    case Lane.Bytes => new ByteColumn
    case Lane.Ints => new IntColumn
    case Lane.Longs => new LongColumn
    case Lane.Floats => new FloatColumn
    case Lane.Doubles => new DoubleColumn
    case Lane.Blobs | Lane.Strings => new BlobColumn
    case _ => new TagColumn
  }

  /** A column for each lane; and as many again, of which only a string lane's is not null. */
  def of(serializer: TypeSerializer): Array[FlatColumn] =
    serializer.lanes.map(lane => create(lane.kind)) ++
      serializer.lanes.map(lane => if (lane.kind == Lane.Strings) new TagColumn else null)
}

/** Takes records apart into columns.
  *
  * Each place in a record has its own columns for each class met there, so a column holds like
  * values. The tree of those nodes grows as records arrive, and every frame carries it.
  */
private[firesteel] final class ColumnWriter(val context: WriteContext) {
  import ColumnWriter._

  /** Roughly the size of the values held. */
  var bytes: Long = 0

  private val nodes = new ArrayBuffer[ColumnSink]
  private val firstOfSerializer = new IdentityHashMap[TypeSerializer, ColumnSink]
  private var layout: Option[(Array[Byte], FlatColumnGroup)] = None

  val root: LaneSink = add(BuiltinSerializers.root, 0)

  /** The stored form of the tree, and all its columns. */
  def schemaAndColumns: (Array[Byte], FlatColumnGroup) = layout.getOrElse {
    val schema = new ByteWriter(256)
    schema.count(nodes.size)
    nodes.foreach(node => schema.sized(node.serializer.descriptor.bytes))
    for (node <- nodes; variants <- node.variants if variants != null) {
      schema.count(variants.length)
      variants.foreach(variant => schema.count(variant.index))
    }
    layout = Some(schema.toArray -> new FlatColumnGroup(nodes.flatMap(_.columns).filter(_ != null).toArray))
    layout.get
  }

  /** Past the limits a class has one node, which keeps the tree of a recursive type finite. */
  private[columns] def childOf(parent: ColumnSink, serializer: TypeSerializer): ColumnSink = {
    layout = None
    val crowded = parent.depth >= MaxDepth || nodes.size >= MaxNodes
    Option(firstOfSerializer.get(serializer)).filter(_ => crowded).getOrElse(add(serializer, parent.depth + 1))
  }

  private def add(serializer: TypeSerializer, depth: Int): ColumnSink = {
    val node = new ColumnSink(this, serializer, nodes.size, depth)
    nodes += node
    firstOfSerializer.putIfAbsent(serializer, node)
    node
  }
}

private object ColumnWriter {
  private final val MaxDepth = 8
  private final val MaxNodes = 128
}

private final class ColumnSink(writer: ColumnWriter, val serializer: TypeSerializer, val index: Int, val depth: Int)
    extends LaneSink(writer.context) {
  val columns: Array[FlatColumn] = LaneColumns.of(serializer)

  /** For each object lane, the nodes of the serializers met there. */
  val variants: Array[Array[ColumnSink]] =
    serializer.lanes.map(lane => if (lane.kind == Lane.Objects) new Array[ColumnSink](0) else null)

  /** The class that this node's serializer was chosen for, where it is known. */
  private var cls: Class[_] = _
  private val width = Lane.widthOf(serializer.lanes)

  private def tags(slot: Int) = columns(slot).asInstanceOf[TagColumn]

  override def putByte(lane: Int, value: Byte): Unit = columns(lane).asInstanceOf[ByteColumn].add(value)
  override def putInt(lane: Int, value: Int): Unit = columns(lane).asInstanceOf[IntColumn].add(value)
  override def putLong(lane: Int, value: Long): Unit = columns(lane).asInstanceOf[LongColumn].add(value)
  override def putFloat(lane: Int, value: Float): Unit = columns(lane).asInstanceOf[FloatColumn].add(value)
  override def putDouble(lane: Int, value: Double): Unit = columns(lane).asInstanceOf[DoubleColumn].add(value)
  override def putCount(lane: Int, value: Int): Unit = tags(lane).addTag(value)

  override def putBlob(lane: Int, value: Array[Byte], length: Int): Unit = {
    columns(lane).asInstanceOf[BlobColumn].add(value, 0, length)
    writer.bytes += length
  }

  override def putString(lane: Int, value: String): Unit = {
    val forms = tags(variants.length + lane)
    if (value == null) forms.addTag(LaneColumns.Null)
    else {
      val latin1 = StringBytes.latin1(value)
      if (latin1 != null) {
        forms.addTag(LaneColumns.Latin1)
        putBlob(lane, latin1)
      } else {
        forms.addTag(LaneColumns.Utf16)
        val text = columns(lane).asInstanceOf[BlobColumn]
        val at = text.open(Math.multiplyExact(value.length, 2))
        StringBytes.putUtf16(value, text.data, at)
        writer.bytes += value.length * 2L
      }
    }
  }

  override def putElements(lane: Int, kind: ArrayKind, array: AnyRef, length: Int): Unit = {
    kind.put(array, 0, length, columns(lane))
    writer.bytes += length.toLong * kind.elementBytes
  }

  private def variantOf(known: Array[ColumnSink], wanted: Class[_]): Int = {
    var index = 0
    while (index < known.length && (known(index).cls ne wanted)) index += 1
    index
  }

  override protected def putNull(lane: Int): Unit = putTag(lane, LaneColumns.Null, 4)
  override protected def putReference(lane: Int, ordinal: Int): Unit = putTag(lane, ~ordinal, 4)

  override def putTag(lane: Int, tag: Int, width: Int): Unit = {
    tags(lane).addTag(tag)
    writer.bytes += width
  }

  override def placeFor(lane: Int, wanted: TypeSerializer): (Int, LaneSink) = {
    val variant = variantOf(lane, wanted)
    (variant + 1, variants(lane)(variant))
  }

  override protected def serializerFor(lane: Int, wanted: Class[_]): TypeSerializer = {
    val known = variants(lane)
    val index = variantOf(known, wanted)
    if (index < known.length) known(index).serializer
    else {
      val chosen = context.serializerFor(wanted)
      val variant = variantOf(lane, chosen)
      variants(lane)(variant).cls = wanted
      chosen
    }
  }

  override protected def open(lane: Int, wanted: TypeSerializer): LaneSink = {
    val variant = variantOf(lane, wanted)
    val node = variants(lane)(variant)
    putTag(lane, variant + 1, node.width)
    node
  }

  private def variantOf(lane: Int, wanted: TypeSerializer): Int = {
    val known = variants(lane)
    var index = 0
    while (index < known.length && (known(index).serializer ne wanted)) index += 1
    if (index == known.length) addVariant(lane, wanted)
    index
  }

  private def addVariant(lane: Int, wanted: TypeSerializer): Unit = variants(lane) :+= writer.childOf(this, wanted)
}
