package dev.firesteel.serializer.fallback

import com.esotericsoftware.kryo.io.{Input, Output}
import com.esotericsoftware.kryo.util.DefaultClassResolver.NAME
import com.esotericsoftware.kryo.{ClassResolver, Kryo, Registration, Serializer}
import dev.firesteel.format.{ByteReader, ByteWriter}
import dev.firesteel.serializer.reflect.PrivateLookups
import dev.firesteel.serializer.rows.{RowSink, RowSource}

/** Takes a part back from Kryo that its general serializers would spoil, such as an immutable list or a class with
  * hooks. The part is written as a row inside Kryo's blob.
  */
private[fallback] final class HandBackSerializer(references: RecordReferences, general: () => Serializer[_])
    extends Serializer[AnyRef] {
  lazy val kryos: Serializer[AnyRef] = general().asInstanceOf[Serializer[AnyRef]]

  override def write(kryo: Kryo, out: Output, value: AnyRef): Unit = {
    val (context, row) = (references.writing, new ByteWriter(256))
    // Kryo has just numbered it. And a row must be read in its turn, since it may hold one of the frame's constants.
    context.seen.forget(value)
    context.linked = true
    new RowSink(context, row).putObject(0, value)
    out.writeVarInt(row.length, true)
    out.writeBytes(row.bytes, 0, row.length)
  }

  override def read(kryo: Kryo, in: Input, cls: Class[AnyRef]): AnyRef =
    new RowSource(references.reading, new ByteReader(in.readBytes(in.readVarInt(true))), None).getObject(0)

  override def copy(kryo: Kryo, value: AnyRef): AnyRef = kryos.copy(kryo, value)
}

private[fallback] object HandBackSerializer {

  /** Spark builds the Kryo, so its resolver can be wrapped only afterwards. */
  def install(kryo: Kryo, references: RecordReferences, isTaken: Class[_] => Boolean): Unit = {
    PrivateLookups.kryoClassResolver.set(kryo, new Taking(kryo, kryo.getClassResolver, references, isTaken))
  }

  /** For an object that was sent to Kryo on purpose. */
  def ownSerializer(kryo: Kryo, cls: Class[_]): Serializer[_] = kryo.getSerializer(cls) match {
    case taken: HandBackSerializer => taken.kryos
    case own => own
  }

  /** Puts a `HandBackSerializer` into a class's registration when that is first used. */
  private final class Taking(kryo: Kryo, own: ClassResolver, references: RecordReferences, isTaken: Class[_] => Boolean)
      extends ClassResolver {
    private[this] val decided = new java.util.IdentityHashMap[Registration, Registration]

    private def decide(registration: Registration): Registration = {
      if (registration != null && decided.put(registration, registration) == null && isTaken(registration.getType)) {
        val general = registration.getSerializer
        registration.setSerializer(new HandBackSerializer(references, () => general))
      }
      registration
    }

    // Kryo's own serializer is built only on demand, since that fails for a class of a closed module.
    override def registerImplicit(cls: Class[_]): Registration = {
      val registration =
        if (!isTaken(cls)) own.registerImplicit(cls)
        else
          own.register(
            new Registration(cls, new HandBackSerializer(references, () => kryo.getDefaultSerializer(cls)), NAME.toInt)
          )
      decided.put(registration, registration)
      registration
    }

    override def getRegistration(cls: Class[_]): Registration = decide(own.getRegistration(cls))
    override def readClass(in: Input): Registration = decide(own.readClass(in))
    override def getRegistration(id: Int): Registration = own.getRegistration(id)
    override def writeClass(out: Output, cls: Class[_]): Registration = own.writeClass(out, cls)
    override def register(registration: Registration): Registration = own.register(registration)
    override def setKryo(owner: Kryo): Unit = own.setKryo(owner)
    override def reset(): Unit = own.reset()
  }
}
