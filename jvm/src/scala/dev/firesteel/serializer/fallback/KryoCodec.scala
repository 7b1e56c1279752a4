package dev.firesteel.serializer.fallback

import dev.firesteel.serializer.codec._
import dev.firesteel.serializer.hooks.Hooks

/** An object that Kryo writes, with all that its serializer reaches, as one blob. Its left-out fields may follow. */
private[firesteel] final class KryoCodec(strategy: Int, cls: Class[_])
    extends Codec(
      Descriptor(strategy, cls),
      Tracking.Identity,
      if (strategy == Descriptor.Kryo) Lane.of(Lane.Blobs, Lane.Objects) else Lane.of(Lane.Blobs)
    ) {
  private[this] val uses = Fallbacks.counter(cls)
  private[this] val sharesObjects = strategy == Descriptor.Kryo
  private[this] val leftOut = Hooks.of(cls).leftOutByKryo

  override def write(sink: Sink, value: AnyRef): Unit = {
    uses.increment()
    sink.context.classes.kryo(sharesObjects).write(sink, value)
    if (sharesObjects) sink.putObject(1, leftOut.valuesIn(value))
  }

  override def read(source: Source): AnyRef = {
    val value = source.context.classes.kryo(sharesObjects).read(source, cls)
    if (sharesObjects) {
      val fields = source.getObject(1)
      if (cls.isInstance(value)) leftOut.restore(value, fields)
    }
    value
  }
}
