package dev.firesteel.serializer.reflect

import java.io.{ObjectInputStream, ObjectOutputStream, ObjectStreamClass}
import java.lang.invoke.MethodHandle
import java.lang.invoke.MethodType.methodType
import java.lang.reflect.Field

import dev.firesteel.ffi.Jdk
import dev.firesteel.serializer.reflect.ClassBytecode.Effects
import dev.firesteel.serializer.reflect.ClassFields.{instanceFields, isTransient}

/** One class of an object's lineage, with its own hooks and fields. */
private[firesteel] final class ClassLevel(val cls: Class[_], hooks: SerializationHooks, firstLane: Int) {
  private val serializable = SerializationHooks.isSerializable(cls)
  private val declared = instanceFields(cls)

  val writeObject: Option[MethodHandle] = hook(Jdk.writeObject(cls), classOf[ObjectOutputStream])
  val readObject: Option[MethodHandle] = hook(Jdk.readObject(cls), classOf[ObjectInputStream])

  lazy val writing: Effects = writeObject.fold(Effects.Default)(_ => hooks.effectsOf(cls, ClassBytecode.WriteObject))
  lazy val reading: Effects = readObject.fold(Effects.Default)(_ => hooks.effectsOf(cls, ClassBytecode.ReadObject))

  val fields: Array[StoredField] = {
    // Java would drop the fields of a superclass that is not Serializable. Kryo keeps them.
    val named: Seq[(String, Class[_])] =
      if (serializable) ObjectStreamClass.lookup(cls).getFields.toSeq.map(field => field.getName -> field.getType)
      else if (cls.getClassLoader == null) Nil
      else declared.filterNot(isTransient).map(field => field.getName -> field.getType)
    ClassFields
      .inStoredOrder(named)(_._1, _._2)
      .zipWithIndex
      .map { case ((name, fieldType), index) =>
        val real = declared.find(field => field.getName == name && field.getType == fieldType)
        new StoredField(name, fieldType, firstLane + index, real.map(new FieldAccessor(_)))
      }
      .toArray
  }

  /** In Java's streams, such fields are just objects in the order of their names, which a hook can take or give. */
  val hasOnlyObjects: Boolean = !fields.exists(_.cls.isPrimitive)

  lazy val leftOut: LeftOutFields = {
    def isWrittenByDefault(field: Field) =
      writing.usesDefaultForm && !writing.putsFields && fields.exists(_.name == field.getName)
    new LeftOutFields(
      hooks.cls,
      declared,
      field => !isWrittenByDefault(field) && LeftOutFields.by(writing, reading, hooks.cls)(field)
    )
  }

  /** Whether the stream will be asked for the fields, whatever `writeObject` writes. */
  lazy val needsFields: Boolean =
    fields.nonEmpty && reading.usesDefaultForm && (readObject.isEmpty || writing.isComplete && !writing.usesDefaultForm)

  /** Whether `readObject` changes nothing, and so can only refuse the object. */
  lazy val onlyValidates: Boolean = writeObject.isEmpty && reading.isComplete && reading.writes.isEmpty &&
    !hooks.transientsForJava.exists(field => reading.reads(field.getName))

  def cannotWork: Boolean = writing.alwaysThrows || reading.alwaysThrows ||
    !hasOnlyObjects && writing.usesDefaultForm && reading.isComplete && !reading.usesDefaultForm

  def isStored: Boolean = fields.nonEmpty || writeObject.nonEmpty || readObject.nonEmpty

  def indexOf(name: String): Int = fields.indexWhere(_.name == name) match {
    case -1 => throw new IllegalArgumentException(s"${cls.getName} has no serializable field $name")
    case index => index
  }

  private def hook(lookUp: => MethodHandle, stream: Class[_]) =
    if (serializable) hooks.found(lookUp).map(_.asType(methodType(Void.TYPE, classOf[AnyRef], stream))) else None
}

private[firesteel] object ClassLevel {

  /** The lanes before it carry what the hooks write: their steps, their bytes and their objects. */
  final val FirstFieldLane = 3
}
