package dev.firesteel.serializer.hooks

import java.io.Externalizable

import dev.firesteel.bridge.Jdk
import dev.firesteel.serializer.codec._

/** What a hook writes is a script of these steps. */
private[hooks] object Script {
  final val End: Byte = 0
  final val Fields: Byte = 1
  final val Block: Byte = 2
  final val Object: Byte = 3

  /** The names and the values of the fields that the hooks leave out. */
  final val LeftOut: Byte = 4

  final val StepLane = 0
  final val BlockLane = 1
  final val ObjectLane = 2
  final val Lanes = 3

  val blocks: Codec = Builtins.forClass(classOf[Array[Byte]]).get

  /** Whether these bytes mean the same as Latin-1 and as Java's modified UTF-8. */
  def isPlainUtf(bytes: Array[Byte], from: Int, length: Int): Boolean = {
    var at = from
    while (at < from + length && bytes(at) > 0) at += 1
    at == from + length
  }

  def lanes(hook: String): Array[Lane] =
    Array(Lane("", Lane.Bytes), Lane("", Lane.Objects), Lane(s"$hook()", Lane.Objects))
}

/** Classes that write themselves.
  *
  * The hooks run against our own object streams, not the JDK's. So what they write takes the fast
  * path too, and shares objects and cycles with the rest of its record.
  */
private[firesteel] object HookCodecs {
  def serializable(cls: Class[_]): Codec = {
    val hooks = Hooks.of(cls)
    val stored = hooks.levels.filter(_.isStored).toArray
    val shape = stored.flatMap { level =>
      (s"(class ${level.cls.getName})" -> "") +: level.fields.map(field => field.name -> field.cls.getName)
    }
    val fields = stored.flatMap(_.fields).map(field => Lane(field.name, Lane.kindOf(field.cls)))
    val id = Descriptor.Named(Descriptor.Hooked, cls.getName, shape.toSeq)
    // Plain loops, since each level of a deep object costs stack, of which Java's own streams need little.
    new Codec(id, Tracking.Identity, Script.lanes("writeObject") ++ fields) {
      private[this] val uses = Fallbacks.counter(cls)
      private[this] val create = Constructors.forHooks(cls, hooks)

      override def write(sink: Sink, value: AnyRef): Unit = {
        uses.increment()
        val out = new HookOutput(sink, value)
        var index = 0
        while (index < stored.length) {
          out.writeLevel(stored(index))
          index += 1
        }
      }

      override def read(source: Source): AnyRef = {
        val value = create()
        source.created(value)
        val in = new HookInput(source, value)
        var index = 0
        while (index < stored.length) {
          in.readLevel(stored(index))
          index += 1
        }
        value
      }
    }
  }

  def externalizable(cls: Class[_]): Codec =
    new Codec(Descriptor(Descriptor.External, cls), Tracking.Identity, Script.lanes("writeExternal")) {
      private[this] val uses = Fallbacks.counter(cls)
      private[this] val constructor = Hooks.of(cls).externalConstructor
      private[this] val leftOut = Hooks.of(cls).leftOutByExternal

      override def write(sink: Sink, value: AnyRef): Unit = {
        uses.increment()
        val out = new HookOutput(sink, value)
        out.beginScript(leftOut)
        value.asInstanceOf[Externalizable].writeExternal(out)
        out.endScript()
      }

      override def read(source: Source): AnyRef = {
        val value = constructor.fold(Jdk.allocate(cls))(Constructors.call)
        source.created(value)
        val in = new HookInput(source, value)
        in.beginScript(leftOut)
        value.asInstanceOf[Externalizable].readExternal(in)
        in.endScript()
        value
      }
    }
}
