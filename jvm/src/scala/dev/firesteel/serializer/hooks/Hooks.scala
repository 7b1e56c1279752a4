package dev.firesteel.serializer.hooks

import java.io.{Externalizable, ObjectInputStream, ObjectOutputStream, ObjectStreamClass, Serializable}
import java.lang.invoke.MethodHandle
import java.lang.invoke.MethodType.methodType
import java.lang.reflect.{Constructor, Field}

import com.esotericsoftware.kryo.KryoSerializable
import dev.firesteel.bridge.Jdk
import dev.firesteel.serializer.codec.ClassCode.{Effects, isPlatform}
import dev.firesteel.serializer.codec.FieldCodecs.{instanceFields, isTransient, lineage}
import dev.firesteel.serializer.codec._

/** The methods by which a class writes itself, for Java serialization or for Kryo, and what their code does. */
private[firesteel] final class Hooks private (val cls: Class[_]) {
  private val isExternal = classOf[Externalizable].isAssignableFrom(cls)

  lazy val writeReplace: Option[MethodHandle] = replacing(Jdk.writeReplace(cls))
  lazy val readResolve: Option[MethodHandle] = replacing(Jdk.readResolve(cls))

  /** One that only throws forbids Java serialization, and Kryo never calls it. */
  def usableResolve: Option[MethodHandle] =
    readResolve.filterNot(_ => effectsOf(cls, ClassCode.ReadResolve).alwaysThrows)

  /** The topmost first. */
  lazy val levels: Seq[Level] = lineage(cls).foldLeft(Vector.empty[Level]) { (above, level) =>
    above :+ new Level(level, this, Script.Lanes + above.map(_.fields.length).sum)
  }

  lazy val hasStreamHooks: Boolean = lineage(cls).filter(Hooks.isSerializable).exists { level =>
    found(Jdk.writeObject(level)).nonEmpty || found(Jdk.readObject(level)).nonEmpty ||
    Reflectively(level.getDeclaredField("serialPersistentFields")).nonEmpty
  }

  lazy val externalConstructor: Option[Constructor[_]] =
    Reflectively[Constructor[_]](Jdk.externalizationConstructor(cls)).orElse(Constructors.noArguments(cls))

  lazy val leftOutByExternal: LeftOut = new LeftOut(cls, allFields, LeftOut.by(external(0), external(1), cls))

  lazy val leftOutByKryo: LeftOut =
    new LeftOut(cls, if (isForBoth) allFields else Nil, LeftOut.by(forKryo(0), forKryo(1), cls))

  /** Whether Java serialization fails for every instance, as far as the code shows. */
  def cannotWork: Boolean = replacement.exists(_.alwaysThrows) || !isReplacedByAnother && {
    if (isExternal) externalConstructor.isEmpty || external.exists(_.alwaysThrows) else levels.exists(_.cannotWork)
  }

  /** What the hooks for Java may carry, and a copy of the other fields would miss. */
  def transientsForJava: Seq[Field] =
    transients.filter(field => forJava.exists(hook => !hook.alwaysThrows && hook.mayTouch(field.getName)))

  /** For a class that has methods for Kryo too, whether those are known to restore less. */
  def areBetterForJava: Boolean = isForBoth && !cannotWork && {
    val (forKryoToo, others) = transients.map(_.getName).partition(name => forKryo.exists(_.mayTouch(name)))
    def isSetForJava(name: String) = forJava.exists(hook => hook.writes(name) || hook.reads(name))
    // Only a proxy can run a constructor that has arguments.
    def isConstructedForJava = isReplacedByAnother && others.nonEmpty && Constructors.noArguments(cls).isEmpty
    // Fields that Kryo's methods leave out are restored only after those have run.
    leftOutByKryo.names.exists(forKryo(1).reads) || others.exists(isSetForJava) || forKryoToo.forall(
      isSetForJava
    ) && (usableResolve.nonEmpty || isConstructedForJava)
  }

  private def isForBoth = Hooks.isSerializable(cls) && classOf[KryoSerializable].isAssignableFrom(cls)

  private def allFields = lineage(cls).filterNot(ClassCode.isJdk).flatMap(instanceFields)

  private def transients = allFields.filter(isTransient)

  private def replacement = writeReplace.map(_ => effectsOf(cls, ClassCode.WriteReplace))

  private def isReplacedByAnother = replacement.exists(!_.onlyReturnsThis)

  private def forJava: Seq[Effects] = replacement.toList ++ {
    if (isExternal) external
    else levels.filterNot(level => ClassCode.isJdk(level.cls)).flatMap(level => Seq(level.writing, level.reading))
  }

  private lazy val external = Seq(ClassCode.WriteExternal, ClassCode.ReadExternal).map(effectsOf(cls, _))
  private lazy val forKryo = Seq(ClassCode.WriteForKryo, ClassCode.ReadForKryo).map(effectsOf(cls, _))

  private[hooks] def effectsOf(level: Class[_], signature: String): Effects =
    if (isPlatform(level)) Effects.Unknown else ClassCode.of(cls).effectsOf(level, signature)

  /** Reflection fails for a whole class if one method names a missing class. That matters only if it has hooks. */
  private[hooks] def found(lookUp: => MethodHandle): Option[MethodHandle] =
    try Option(lookUp)
    catch { case _: NoClassDefFoundError if !ClassCode.of(cls).declaresAny(Hooks.Signatures) => None }

  private def replacing(lookUp: => MethodHandle) =
    found(lookUp).map(_.asType(methodType(classOf[AnyRef], classOf[AnyRef])))
}

private[firesteel] object Hooks {
  private val Signatures =
    Seq(ClassCode.WriteObject, ClassCode.ReadObject, ClassCode.WriteReplace, ClassCode.ReadResolve)

  private val known = new ClassValue[Hooks] {
    override def computeValue(cls: Class[_]): Hooks = new Hooks(cls)
  }

  def isSerializable(cls: Class[_]): Boolean = classOf[Serializable].isAssignableFrom(cls)

  def of(cls: Class[_]): Hooks = known.get(cls)
}

/** One class of an object's lineage, with its own hooks and fields. */
private[firesteel] final class Level(val cls: Class[_], hooks: Hooks, firstLane: Int) {
  private val serializable = Hooks.isSerializable(cls)
  private val declared = instanceFields(cls)

  val writeObject: Option[MethodHandle] = hook(Jdk.writeObject(cls), classOf[ObjectOutputStream])
  val readObject: Option[MethodHandle] = hook(Jdk.readObject(cls), classOf[ObjectInputStream])

  lazy val writing: Effects = writeObject.fold(Effects.Default)(_ => hooks.effectsOf(cls, ClassCode.WriteObject))
  lazy val reading: Effects = readObject.fold(Effects.Default)(_ => hooks.effectsOf(cls, ClassCode.ReadObject))

  val fields: Array[StoredField] = {
    // Java would drop the fields of a superclass that is not Serializable. Kryo keeps them.
    val named: Seq[(String, Class[_])] =
      if (serializable) ObjectStreamClass.lookup(cls).getFields.toSeq.map(field => field.getName -> field.getType)
      else if (cls.getClassLoader == null) Nil
      else declared.filterNot(isTransient).map(field => field.getName -> field.getType)
    FieldCodecs
      .inStoredOrder(named)(_._1, _._2)
      .zipWithIndex
      .map { case ((name, fieldType), index) =>
        val real = declared.find(field => field.getName == name && field.getType == fieldType)
        new StoredField(name, fieldType, firstLane + index, real.map(new Slot(_)))
      }
      .toArray
  }

  /** In Java's streams, such fields are just objects in the order of their names, which a hook can take or give. */
  val hasOnlyObjects: Boolean = !fields.exists(_.cls.isPrimitive)

  lazy val leftOut: LeftOut = {
    def isWrittenByDefault(field: Field) =
      writing.usesDefaultForm && !writing.putsFields && fields.exists(_.name == field.getName)
    new LeftOut(
      hooks.cls,
      declared,
      field => !isWrittenByDefault(field) && LeftOut.by(writing, reading, hooks.cls)(field)
    )
  }

  /** Whether the stream will be asked for the fields, whatever `writeObject` writes. */
  lazy val needsFields: Boolean =
    fields.nonEmpty && reading.usesDefaultForm && (readObject.isEmpty || writing.isComplete && !writing.usesDefaultForm)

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
