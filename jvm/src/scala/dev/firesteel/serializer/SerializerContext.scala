package dev.firesteel.serializer

import dev.firesteel.serializer.core.FallbackCounts
import dev.firesteel.serializer.rows.ShuffleClassIds

/** What the serializers of one JVM share while an application runs. Without one, shuffled records carry their names. */
private[firesteel] final case class SerializerContext(classIds: Option[ShuffleClassIds], fallbacks: FallbackCounts)

private[firesteel] object SerializerContext {

  /** For a serializer outside any application. Nobody reads its counts. */
  val Standalone: SerializerContext = SerializerContext(None, new FallbackCounts)
}
