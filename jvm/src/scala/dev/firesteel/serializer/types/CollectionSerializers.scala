package dev.firesteel.serializer.types

import java.{util => ju}

import scala.collection.mutable

import dev.firesteel.serializer.core.{
  BulkLaneSource,
  CollectionSerializer,
  Descriptor,
  Lane,
  LaneSource,
  ObjectSink,
  ReferenceTracking,
  TypeSerializer
}

/** Collections as a size and their items, rebuilt through their public interfaces. */
private[firesteel] object CollectionSerializers {
  import Lane.{Counts, Objects}

  private def itemLanes = Lane.of(Counts, Objects)
  private def entryLanes = Lane.of(Counts, Objects, Objects)

  final class ListSerializer(id: Descriptor) extends CollectionSerializer(id, ReferenceTracking.BuiltValue, itemLanes) {
    override def sizeOf(list: AnyRef): Int = list.asInstanceOf[List[_]].length

    override def putItems(sink: ObjectSink, list: AnyRef): Int = {
      var rest = list.asInstanceOf[List[AnyRef]]
      var written = 0
      while (rest ne Nil) {
        sink.putObject(1, rest.head)
        rest = rest.tail
        written += 1
      }
      written
    }

    override def read(source: LaneSource): AnyRef = {
      val items = new Array[AnyRef](source.getSize(0, 1))
      var index = 0
      while (index < items.length) {
        items(index) = source.getObject(1)
        index += 1
      }
      listOf(items, 0, items.length)
    }

    override def readMany(source: BulkLaneSource, count: Int): Array[AnyRef] = {
      val bounds = source.getBounds(0, 1, count)
      val items = source.getObjects(1, bounds(count))
      val lists = new Array[AnyRef](count)
      for (index <- 0 until count) lists(index) = listOf(items, bounds(index), bounds(index + 1))
      lists
    }

    private def listOf(items: Array[AnyRef], from: Int, until: Int): List[AnyRef] = {
      var list = List.empty[AnyRef]
      var index = until
      while (index > from) {
        index -= 1
        list = new ::(items(index), list)
      }
      list
    }
  }

  /** A collection filled through a `B`: a builder, or the collection itself if that is mutable. */
  abstract class Filled[B <: AnyRef](id: Descriptor, watched: ReferenceTracking, parts: Array[Lane])
      extends CollectionSerializer(id, watched, parts) {
    protected def begin(size: Int): B

    /** `value` is null unless the collection is a map. */
    protected def add(builder: B, item: AnyRef, value: AnyRef): Any
    protected def finish(builder: B): AnyRef = builder

    final override def read(source: LaneSource): AnyRef = {
      var left = source.getSize(0, 1)
      val builder = begin(left)
      if (tracking == ReferenceTracking.Identity) source.created(builder)
      if (source.context.linked && HashTables.isOne(builder)) fillInCycle(source, builder, left)
      else
        while (left > 0) {
          add(builder, source.getObject(1), if (isMap) source.getObject(2) else null)
          left -= 1
        }
      finish(builder)
    }

    /** A key in a cycle may not be whole yet, so its hash may change, or may not be known at all. */
    private def fillInCycle(source: LaneSource, table: B, size: Int): Unit = {
      val (context, items) = (source.context, new ju.ArrayList[AnyRef])
      var hasUnfinishedKeys = false
      while (items.size < 2L * size) {
        val cycles = context.cycles
        val key = source.getObject(1)
        hasUnfinishedKeys ||= context.cycles != cycles
        val value = if (isMap) source.getObject(2) else null
        items.add(key)
        items.add(value)
        try add(table, key, value)
        catch { case _: RuntimeException if hasUnfinishedKeys => }
      }
      val filled = sizeOf(table)
      if (hasUnfinishedKeys) context.repairLater { () =>
        // Unless a hook has changed it since.
        if (sizeOf(table) == filled) {
          HashTables.clear(table)
          for (at <- 0 until items.size by 2) add(table, items.get(at), items.get(at + 1))
        }
      }
    }

    final override def readMany(source: BulkLaneSource, count: Int): Array[AnyRef] = {
      val bounds = source.getBounds(0, 1, count)
      val items = source.getObjects(1, bounds(count))
      val values = if (isMap) source.getObjects(2, items.length) else null
      val collections = new Array[AnyRef](count)
      for (index <- 0 until count) {
        val builder = begin(bounds(index + 1) - bounds(index))
        var at = bounds(index)
        while (at < bounds(index + 1)) {
          add(builder, items(at), if (isMap) values(at) else null)
          at += 1
        }
        collections(index) = finish(builder)
      }
      collections
    }

    private def isMap = lanes.length == 3
  }

  private[types] abstract class ScalaItems[B <: AnyRef](id: Descriptor, watched: ReferenceTracking)
      extends Filled[B](id, watched, itemLanes) {
    override def sizeOf(collection: AnyRef): Int = collection.asInstanceOf[Iterable[_]].size

    override def putItems(sink: ObjectSink, collection: AnyRef): Int = {
      val items = collection.asInstanceOf[Iterable[AnyRef]].iterator
      var written = 0
      while (items.hasNext) {
        sink.putObject(1, items.next())
        written += 1
      }
      written
    }
  }

  private[types] abstract class ScalaEntries[B <: AnyRef](id: Descriptor, watched: ReferenceTracking)
      extends Filled[B](id, watched, entryLanes) {
    override def sizeOf(map: AnyRef): Int = map.asInstanceOf[Iterable[_]].size

    override def putItems(sink: ObjectSink, map: AnyRef): Int = {
      val entries = map.asInstanceOf[Iterable[(AnyRef, AnyRef)]].iterator
      var written = 0
      while (entries.hasNext) {
        val entry = entries.next()
        sink.putObject(1, entry._1)
        sink.putObject(2, entry._2)
        written += 1
      }
      written
    }
  }

  private type ItemBuilder = mutable.Builder[AnyRef, AnyRef]
  private type EntryBuilder = mutable.Builder[(AnyRef, AnyRef), AnyRef]

  def immutableItems(create: => ItemBuilder)(id: Descriptor): TypeSerializer =
    new ScalaItems[ItemBuilder](id, ReferenceTracking.BuiltValue) {
      override protected def begin(size: Int) = create
      override protected def add(builder: ItemBuilder, item: AnyRef, value: AnyRef) = builder += item
      override protected def finish(builder: ItemBuilder) = builder.result()
    }

  def immutableEntries(create: => EntryBuilder)(id: Descriptor): TypeSerializer =
    new ScalaEntries[EntryBuilder](id, ReferenceTracking.BuiltValue) {
      override protected def begin(size: Int) = create
      override protected def add(builder: EntryBuilder, item: AnyRef, value: AnyRef) = builder += item -> value
      override protected def finish(builder: EntryBuilder) = builder.result()
    }

  def buffer(create: Int => mutable.Buffer[AnyRef])(id: Descriptor): TypeSerializer =
    new ScalaItems[mutable.Buffer[AnyRef]](id, ReferenceTracking.Identity) {
      override protected def begin(size: Int) = create(size)
      override protected def add(buffer: mutable.Buffer[AnyRef], item: AnyRef, value: AnyRef) = buffer += item
    }

  def mutableSet(create: => mutable.Set[AnyRef])(id: Descriptor): TypeSerializer =
    new ScalaItems[mutable.Set[AnyRef]](id, ReferenceTracking.Identity) {
      override protected def begin(size: Int) = create
      override protected def add(set: mutable.Set[AnyRef], item: AnyRef, value: AnyRef) = set += item
    }

  def mutableMap(create: => mutable.Map[AnyRef, AnyRef])(id: Descriptor): TypeSerializer =
    new ScalaEntries[mutable.Map[AnyRef, AnyRef]](id, ReferenceTracking.Identity) {
      override protected def begin(size: Int) = create
      override protected def add(map: mutable.Map[AnyRef, AnyRef], item: AnyRef, value: AnyRef) =
        map.update(item, value)
    }

  def javaItems(create: Int => ju.Collection[AnyRef])(id: Descriptor): TypeSerializer =
    new Filled[ju.Collection[AnyRef]](id, ReferenceTracking.Identity, itemLanes) {
      override def sizeOf(collection: AnyRef) = collection.asInstanceOf[ju.Collection[_]].size
      override protected def begin(size: Int) = create(size)
      override protected def add(collection: ju.Collection[AnyRef], item: AnyRef, value: AnyRef) = collection.add(item)

      override def putItems(sink: ObjectSink, collection: AnyRef) = {
        var written = 0
        collection.asInstanceOf[ju.Collection[AnyRef]].forEach { item =>
          sink.putObject(1, item)
          written += 1
        }
        written
      }
    }

  def javaMap(create: Int => ju.Map[AnyRef, AnyRef])(id: Descriptor): TypeSerializer =
    new Filled[ju.Map[AnyRef, AnyRef]](id, ReferenceTracking.Identity, entryLanes) {
      override def sizeOf(map: AnyRef) = map.asInstanceOf[ju.Map[_, _]].size
      override protected def begin(size: Int) = create(size)
      override protected def add(map: ju.Map[AnyRef, AnyRef], item: AnyRef, value: AnyRef) = map.put(item, value)

      override def putItems(sink: ObjectSink, map: AnyRef) = {
        var written = 0
        map.asInstanceOf[ju.Map[AnyRef, AnyRef]].forEach { (key, value) =>
          sink.putObject(1, key)
          sink.putObject(2, value)
          written += 1
        }
        written
      }
    }
}
