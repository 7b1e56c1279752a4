package dev.firesteel.serializer.columns

import dev.firesteel.ffi.{EncodedColumns, FlatColumnGroup}
import dev.firesteel.format.{ByteReader, Frame}
import dev.firesteel.serializer.core.{Lane, ReadContext}
import dev.firesteel.serializer.types.{BuiltinSerializers, ConstantSerializer}

/** Puts records together from the batches that a [[ColumnWriter]] wrote under one schema. */
private[firesteel] final class ColumnReader(context: ReadContext, val schema: Array[Byte]) {
  private val nodes: Array[ColumnSource] = {
    val in = new ByteReader(schema)
    val nodes = Vector.fill(in.count())(new ColumnSource(context, context.classes.resolve(in.sized()))).toArray
    if (nodes.isEmpty || (nodes(0).serializer ne BuiltinSerializers.root)) throw Frame.damaged("a schema has no root")
    for (node <- nodes; lane <- node.variants.indices if node.serializer.lanes(lane).kind == Lane.Objects) {
      node.variants(lane) = Vector.fill(in.count())(nodes(in.count())).toArray
    }
    nodes
  }

  private val group = new FlatColumnGroup(nodes.flatMap(_.columns).filter(_ != null))

  private val root = nodes(0)

  /** Whether places may be read one at a time: not if two of them share a node, or the frame's constants. */
  private val independent = {
    val children = nodes.flatMap(_.variants).filter(_ != null).flatten
    children.distinct.length == children.length && nodes.count(_.serializer.isInstanceOf[ConstantSerializer]) <= 1
  }

  /** Where each column stood when the current record began. */
  private[this] val starts = new Array[Int](group.columns.length)
  private[this] var records = 0
  private[this] var taken = 0
  private[this] var paired = false
  private[this] var linkedRecords: LinkedRecords = _

  def load(batch: EncodedColumns, count: Int, keysAndValues: Boolean, linked: LinkedRecords): Unit = {
    group.decode(batch)
    nodes.foreach(_.beginBatch())
    records = count
    taken = 0
    paired = keysAndValues
    linkedRecords = linked
  }

  def hasNext: Boolean = taken < records

  /** The next few records. */
  def next(): Array[AnyRef] = {
    val count = math.min(math.min(linkedRecords.firstFrom(taken), records) - taken, ColumnReader.RunRecords)
    context.linked = count == 0
    val run =
      if (context.linked) Array(linked())
      else if (!independent || lane == 1) Array(root.getObject(lane))
      else if (paired) pairs(count)
      else root.getObjects(0, count)
    context.endRecord()
    taken += run.length
    // Arrays are reused and may be longer than their columns, so overrunning one does not throw.
    if (!hasNext && group.columns.exists(column => column.position > column.count)) throw ColumnReader.overrun
    run
  }

  private def lane: Int = if (paired) taken & 1 else 0

  private def linked(): AnyRef = {
    for (index <- starts.indices) starts(index) = group.columns(index).position
    def rewind(): Unit = for (index <- starts.indices) group.columns(index).position = starts(index)
    context.readDeeply(() => rewind())(root.getObject(lane))
  }

  private def pairs(count: Int): Array[AnyRef] = {
    val (keys, values) = (root.getObjects(0, count - count / 2), root.getObjects(1, count / 2))
    val run = new Array[AnyRef](count)
    for (index <- keys.indices) run(2 * index) = keys(index)
    for (index <- values.indices) run(2 * index + 1) = values(index)
    run
  }
}

private object ColumnReader {

  /** Even, and few enough that records are still in the processor's cache when they are used. */
  private final val RunRecords = 256

  def overrun: java.io.IOException = Frame.damaged("records need more values than their columns hold")
}
