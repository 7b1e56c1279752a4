package dev.firesteel.serializer.fused

import scala.util.Try

import dev.firesteel.serializer.core.{LaneSink, StreamClasses}
import dev.firesteel.serializer.types.BuiltinSerializers

/** Learns the shape of one task's records from those that took the general path, and has code generated for it.
  *
  * The hundreds of streams of a shuffle share one.
  *
  * @param shared what the tasks that write the same RDD have learned, which spares each the general path
  */
private[firesteel] final class ShapeLearner(shared: SharedShape = new SharedShape) {
  import ShapeLearner._

  private[this] var shape = shared.latest.getOrElse(Empty)
  private[this] var published = shape
  private[this] var misses = 0
  private[this] var lessons = 0

  /** Makes a writer, given its sink. Null until a shape is known, and another object after each change. */
  var writers: LaneSink => FusedWriter = if (shape eq Empty) null else FusedGenerator.writersFor(shape)

  def learn(lane: Int, record: AnyRef, classes: StreamClasses): Unit = if (lessons < MaxLessons) {
    misses += 1
    if (misses > ShortTask) {
      lessons += 1
      shape = Try(RecordShape.including(shape, lane, record, classes)).toOption.flatten.getOrElse(shape)
      if (lessons % LessonsPerChange == 0 && (shape ne published)) {
        published = shape
        writers = FusedGenerator.writersFor(shape)
        shared.latest = Some(shape)
      }
    }
  }
}

private[firesteel] final class SharedShape {
  @volatile private[fused] var latest: Option[RecordShape] = None
}

private object ShapeLearner {
  private val Empty = RecordShape.of(null, BuiltinSerializers.root)

  /** Fewer records would not repay generating code. */
  private final val ShortTask = 256

  /** Each new class must be compiled anew, so changes are gathered. */
  private final val LessonsPerChange = 64
  private final val MaxLessons = 8 * LessonsPerChange
}
