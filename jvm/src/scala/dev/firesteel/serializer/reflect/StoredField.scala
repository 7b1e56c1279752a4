package dev.firesteel.serializer.reflect

import java.io.InvalidClassException

import dev.firesteel.serializer.core.BoxedLane

/** A serializable field. It has no slot if only `serialPersistentFields` declares it. */
private[firesteel] final class StoredField(
    val name: String,
    val cls: Class[_],
    lane: Int,
    val slot: Option[FieldAccessor]
) extends BoxedLane(cls, lane) {
  val zero: AnyRef = FieldAccessor.zeroOf(cls)

  def valueIn(owner: AnyRef): AnyRef =
    if (slot.nonEmpty) slot.get.get(owner)
    else throw new InvalidClassException(owner.getClass.getName, s"no field matches the serializable field $name")

  def setIn(owner: AnyRef, value: AnyRef): Unit = if (slot.nonEmpty) slot.get.set(owner, value)
}
