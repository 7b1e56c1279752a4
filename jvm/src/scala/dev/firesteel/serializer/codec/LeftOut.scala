package dev.firesteel.serializer.codec

import java.io.{InvalidClassException, Serializable}
import java.lang.reflect.Field

/** The fields that a class's own methods for writing and reading know nothing of, such as those that a subclass adds.
  *
  * The stock serializer that ignores those methods keeps such fields, so they are stored too: by name, since the reader
  * may not find the same. What the constructor provides and is not Serializable is taken for a resource, and stays.
  */
private[firesteel] final class LeftOut(cls: Class[_], declared: Seq[Field], isLeftOut: Field => Boolean) {

  /** Of two fields with one name, the subclass's. */
  private lazy val byName = declared.map(field => field.getName -> new Slot(field)).toMap
  private[this] val slots = declared.filter(isLeftOut).map(_.getName).distinct.map(name => byName(name)).toArray

  private lazy val constructed = ClassCode.of(cls).constructor.writes

  def isEmpty: Boolean = slots.isEmpty
  def names: Seq[String] = slots.toSeq.map(_.name)

  /** Names and values in turn, or null if there are none. */
  def valuesIn(owner: AnyRef): Array[AnyRef] =
    if (isEmpty) null
    else
      slots.flatMap { slot =>
        val value = slot.get(owner)
        val isResource = value != null && !value.isInstanceOf[Serializable] && constructed(slot.name)
        if (isResource) Nil else Seq(slot.name, value)
      }

  def restore(owner: AnyRef, values: AnyRef): Unit =
    if (values != null) for (pair <- values.asInstanceOf[Array[AnyRef]].grouped(2)) {
      def gone = new InvalidClassException(owner.getClass.getName, s"it no longer has the field ${pair(0)}")
      byName.getOrElse(String.valueOf(pair(0)), throw gone).set(owner, pair(1))
    }
}

private[firesteel] object LeftOut {

  /** Whether the methods that write and read objects of `cls`, which have these effects, leave `field` out. */
  def by(writing: => ClassCode.Effects, reading: => ClassCode.Effects, cls: Class[_])(field: Field): Boolean =
    !ClassCode.isPlatform(field.getDeclaringClass) && !FieldCodecs.isTransient(field) && {
      val (name, code) = (field.getName, ClassCode.of(cls))
      def isRefilled = reading.reads(name) && Lane.kindOf(field.getType) == Lane.Objects &&
        code.constructor.writes(name)
      !writing.mayTouch(name) && reading.isComplete && !reading.writes(name) && !isRefilled && !code.filledOnDemand(
        name
      )
    }
}
