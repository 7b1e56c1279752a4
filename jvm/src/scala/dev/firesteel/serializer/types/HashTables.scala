package dev.firesteel.serializer.types

import java.{util => ju}

import scala.collection.mutable

import dev.firesteel.serializer.core.{LaneSink, LaneSource, TypeSerializer}
import dev.firesteel.serializer.reflect.ClassFields

/** Mends the tables whose keys hash otherwise once they are read, as enums and plain objects do in another JVM. */
private[firesteel] object HashTables {
  private val Kinds =
    Seq(classOf[ju.Map[_, _]], classOf[ju.Set[_]], classOf[mutable.Map[_, _]], classOf[mutable.Set[_]])

  def isOne(collection: AnyRef): Boolean = collection match {
    case _: ju.Map[_, _] | _: ju.Set[_] | _: mutable.Map[_, _] | _: mutable.Set[_] => true
    case _ => false
  }

  def clear(table: AnyRef): Unit = table match {
    case map: ju.Map[_, _] => map.clear()
    case set: ju.Set[_] => set.clear()
    case map: mutable.Map[_, _] => map.clear()
    case _ => table.asInstanceOf[mutable.Set[_]].clear()
  }

  /** Adds the check to the serializer that copies a class's fields, if those may be a table. Kryo would rebuild it. */
  def rehashing(cls: Class[_], fields: TypeSerializer): TypeSerializer =
    if (!Kinds.exists(_.isAssignableFrom(cls)) || !holdsArray(cls)) fields
    else
      new TypeSerializer(fields.descriptor, fields.tracking, fields.lanes) {
        override def write(sink: LaneSink, value: AnyRef): Unit = fields.write(sink, value)

        override def read(source: LaneSource): AnyRef = {
          val cycles = source.context.cycles
          val table = fields.read(source)
          if (source.context.cycles == cycles) rehash(table) else source.context.repairLater(() => rehash(table))
          table
        }
      }

  private def holdsArray(cls: Class[_]) =
    ClassFields.lineage(cls).flatMap(ClassFields.instanceFields).exists(_.getType.isArray)

  private def rehash(table: AnyRef): Unit =
    try
      table match {
        case map: ju.Map[Any @unchecked, Any @unchecked] =>
          if (map.keySet.stream.anyMatch(isLost(_, map.containsKey))) {
            val entries = mutable.ArrayBuffer.empty[(Any, Any)]
            map.forEach((key, value) => entries += key -> value)
            map.clear()
            entries.foreach { case (key, value) => map.put(key, value) }
          }
        case set: ju.Set[Any @unchecked] =>
          if (set.stream.anyMatch(isLost(_, set.contains))) {
            val items = new ju.ArrayList[Any](set)
            set.clear()
            set.addAll(items)
          }
        case map: mutable.Map[Any @unchecked, Any @unchecked] =>
          if (map.keysIterator.exists(isLost(_, map.contains))) {
            val entries = map.toList
            map.clear()
            map ++= entries
          }
        case set: mutable.Set[Any @unchecked] =>
          if (set.exists(isLost(_, set.contains))) {
            val items = set.toList
            set.clear()
            set ++= items
          }
        case _ =>
      }
    catch {
      // It cannot be changed, so it stays as Java serialization would leave it.
      case _: UnsupportedOperationException =>
    }

  private def isLost(key: Any, contains: Any => Boolean): Boolean = key match {
    case _: String | _: Int | _: Long => false
    case _ => !contains(key)
  }
}
