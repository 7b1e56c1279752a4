package dev.firesteel.serializer.fallback

import dev.firesteel.serializer.core.{
  Descriptor,
  Lane,
  LaneSink,
  LaneSource,
  ReferenceTracking,
  Strategy,
  TypeSerializer
}
import dev.firesteel.serializer.reflect.SerializationHooks

/** An object that Kryo writes, with all that its serializer reaches, as one blob. Its left-out fields may follow. */
private[firesteel] final class KryoTypeSerializer(strategy: Strategy, cls: Class[_])
    extends TypeSerializer(
      Descriptor(strategy, cls),
      ReferenceTracking.Identity,
      if (strategy == Strategy.Kryo) Lane.of(Lane.Blobs, Lane.Objects) else Lane.of(Lane.Blobs)
    ) {
  private[this] val sharesObjects = strategy == Strategy.Kryo
  private[this] val leftOut = SerializationHooks.of(cls).leftOutByKryo

  override def write(sink: LaneSink, value: AnyRef): Unit = {
    sink.context.classes.fallbacks.add(cls)
    sink.context.classes.kryo(sharesObjects).write(sink, value)
    if (sharesObjects) sink.putObject(1, leftOut.valuesIn(value))
  }

  override def read(source: LaneSource): AnyRef = {
    val value = source.context.classes.kryo(sharesObjects).read(source, cls)
    if (sharesObjects) {
      val fields = source.getObject(1)
      if (cls.isInstance(value)) leftOut.restore(value, fields)
    }
    value
  }
}
