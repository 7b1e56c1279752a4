package dev.firesteel.serializer.codec

import java.util.concurrent.ConcurrentHashMap

import org.apache.avro.Schema

/** An Avro schema as its JSON. Both directions are slow, and a shuffle repeats them for each record. */
private[firesteel] final class AvroSchemaCodec(id: Descriptor) extends Codec(id, Tracking.Leaf, Lane.of(Lane.Strings)) {
  private[this] val printed = new ConcurrentHashMap[AvroSchemaCodec.Same, String]
  private[this] val parsed = new ConcurrentHashMap[String, Schema]

  override def write(sink: Sink, value: AnyRef): Unit =
    sink.putString(0, remembered(printed, new AvroSchemaCodec.Same(value))(_.schema.toString))

  override def read(source: Source): AnyRef =
    remembered(parsed, source.getString(0))(new Schema.Parser().setValidateDefaults(false).parse(_))

  private def remembered[K, V](known: ConcurrentHashMap[K, V], key: K)(make: java.util.function.Function[K, V]): V = {
    if (known.size > AvroSchemaCodec.MaxRemembered) known.clear()
    known.computeIfAbsent(key, make)
  }
}

private object AvroSchemaCodec {
  private final val MaxRemembered = 256

  /** Schemas that differ in their docs or aliases are equal, but print differently. */
  private final class Same(val schema: AnyRef) {
    override def hashCode: Int = System.identityHashCode(schema)
    override def equals(other: Any): Boolean = other.asInstanceOf[Same].schema eq schema
  }
}
