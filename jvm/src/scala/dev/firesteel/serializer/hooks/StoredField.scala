package dev.firesteel.serializer.hooks

import java.io.InvalidClassException

import dev.firesteel.serializer.codec.{BoxedLane, Slot}

/** A serializable field. It has no slot if only `serialPersistentFields` declares it. */
private[firesteel] final class StoredField(val name: String, val cls: Class[_], lane: Int, val slot: Option[Slot])
    extends BoxedLane(cls, lane) {
  val zero: AnyRef = Slot.zeroOf(cls)

  def valueIn(owner: AnyRef): AnyRef =
    if (slot.nonEmpty) slot.get.get(owner)
    else throw new InvalidClassException(owner.getClass.getName, s"no field matches the serializable field $name")

  def setIn(owner: AnyRef, value: AnyRef): Unit = if (slot.nonEmpty) slot.get.set(owner, value)
}
