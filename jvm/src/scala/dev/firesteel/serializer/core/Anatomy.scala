package dev.firesteel.serializer.core

/** What other code may know of a serializer's objects, so that it can take them apart without calling it.
  *
  * @param isFrozen whether an object can never change, and reads back as it is, given the same of the objects in it
  */
private[firesteel] sealed abstract class Anatomy(val isFrozen: Boolean) extends Product with Serializable

private[firesteel] object Anatomy {

  /** Only its serializer can write it. */
  case object Opaque extends Anatomy(isFrozen = false)

  /** Its serializer puts no object and leaves the context alone, for each value that it says `isPlain`. */
  final case class Leaf(frozen: Boolean) extends Anatomy(frozen)

  /** Each lane is a field. */
  final case class Fields(fields: Vector[Field], frozen: Boolean) extends Anatomy(frozen)

  /** Its serializer is a [[CollectionSerializer]]. */
  final case class Items(frozen: Boolean) extends Anatomy(frozen)

  /** @param carrier a primitive class, `String` or `Object` */
  final case class Field(offset: Long, carrier: Class[_])
}

/** Takes the objects in another. */
private[firesteel] abstract class ObjectSink {
  def putObject(lane: Int, value: AnyRef): Unit
}

/** Writes a collection's size in lane 0, and its items in lane 1, or its keys there and its values in lane 2. */
private[firesteel] abstract class CollectionSerializer(id: Descriptor, watched: ReferenceTracking, parts: Array[Lane])
    extends TypeSerializer(id, watched, parts, Anatomy.Items(frozen = watched == ReferenceTracking.BuiltValue)) {
  def sizeOf(collection: AnyRef): Int

  /** Returns how many items it put. */
  def putItems(sink: ObjectSink, collection: AnyRef): Int

  /** A collection that another thread changes meanwhile must not shift the values that follow it. */
  final override def write(sink: LaneSink, collection: AnyRef): Unit = {
    val size = sizeOf(collection)
    sink.putCount(0, size)
    if (putItems(sink, collection) != size) {
      throw new java.util.ConcurrentModificationException("it changed while being written")
    }
  }
}
