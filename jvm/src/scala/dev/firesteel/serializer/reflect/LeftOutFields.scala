package dev.firesteel.serializer.reflect

import java.io.{InvalidClassException, Serializable}
import java.lang.reflect.Field

import dev.firesteel.serializer.core.Lane

/** The fields that a class's own methods for writing and reading know nothing of, such as those that a subclass adds.
  *
  * The stock serializer that ignores those methods keeps such fields, so they are stored too: by name, since the reader
  * may not find the same. What the constructor provides and is not Serializable is taken for a resource, and stays.
  */
private[firesteel] final class LeftOutFields(cls: Class[_], declared: Seq[Field], isLeftOut: Field => Boolean) {

  /** Of two fields with one name, the subclass's. */
  private lazy val byName = declared.map(field => field.getName -> new FieldAccessor(field)).toMap
  private[this] val slots = declared.filter(isLeftOut).map(_.getName).distinct.map(name => byName(name)).toArray

  private lazy val constructed = ClassBytecode.of(cls).constructor.writes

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

private[firesteel] object LeftOutFields {

  /** Whether the methods that write and read objects of `cls`, which have these effects, leave `field` out. */
  def by(writing: => ClassBytecode.Effects, reading: => ClassBytecode.Effects, cls: Class[_])(field: Field): Boolean =
    !ClassBytecode.isPlatform(field.getDeclaringClass) && !ClassFields.isTransient(field) && {
      val (name, code) = (field.getName, ClassBytecode.of(cls))
      def isRefilled = reading.reads(name) && Lane.kindOf(field.getType) == Lane.Objects &&
        code.constructor.writes(name)
      !writing.mayTouch(name) && reading.isComplete && !reading.writes(name) && !isRefilled && !code.filledOnDemand(
        name
      )
    }
}
