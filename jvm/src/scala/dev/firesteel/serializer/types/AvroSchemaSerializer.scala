package dev.firesteel.serializer.types

import java.util.concurrent.ConcurrentHashMap

import dev.firesteel.serializer.core.{Descriptor, Lane, LaneSink, LaneSource, ReferenceTracking, TypeSerializer}
import org.apache.avro.Schema

/** An Avro schema as its JSON. Both directions are slow, and a shuffle repeats them for each record. */
private[firesteel] final class AvroSchemaSerializer(id: Descriptor)
    extends TypeSerializer(id, ReferenceTracking.Leaf, Lane.of(Lane.Strings)) {
  private[this] val printed = new ConcurrentHashMap[AvroSchemaSerializer.Same, String]
  private[this] val parsed = new ConcurrentHashMap[String, Schema]

  override def write(sink: LaneSink, value: AnyRef): Unit =
    sink.putString(0, remembered(printed, new AvroSchemaSerializer.Same(value))(_.schema.toString))

  override def read(source: LaneSource): AnyRef =
    remembered(parsed, source.getString(0))(new Schema.Parser().setValidateDefaults(false).parse(_))

  private def remembered[K, V](known: ConcurrentHashMap[K, V], key: K)(make: java.util.function.Function[K, V]): V = {
    if (known.size > AvroSchemaSerializer.MaxRemembered) known.clear()
    known.computeIfAbsent(key, make)
  }
}

private object AvroSchemaSerializer {
  private final val MaxRemembered = 256

  /** Schemas that differ in their docs or aliases are equal, but print differently. */
  private final class Same(val schema: AnyRef) {
    override def hashCode: Int = System.identityHashCode(schema)
    override def equals(other: Any): Boolean = other.asInstanceOf[Same].schema eq schema
  }
}
