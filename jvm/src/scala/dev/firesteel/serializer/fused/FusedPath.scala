package dev.firesteel.serializer.fused

import scala.util.control.NonFatal

import dev.firesteel.serializer.core.LaneSink

/** One stream's use of [[FusedWriter]]s. It steps aside for good where most records do not fit. */
private[firesteel] final class FusedPath(private var learner: Option[ShapeLearner]) {
  private[this] var source: LaneSink => FusedWriter = _
  private[this] var misses = 0L

  /** Null while there is none for the stream's sink. */
  var writer: FusedWriter = _

  /** A record took the general path. */
  def missed(lane: Int, record: AnyRef, sink: LaneSink, hasLastingTags: Boolean, records: Long): Unit = learner match {
    case Some(shapes) =>
      if (writer != null) misses += 1
      if (misses > FusedPath.FreeMisses + records / 2) stop()
      else if (hasLastingTags)
        try {
          shapes.learn(lane, record, sink.context.classes)
          if (source ne shapes.writers) {
            source = shapes.writers
            writer = source(sink)
          }
        } catch { case NonFatal(_) | _: LinkageError => stop() }
    case None =>
  }

  def sinkChanged(): Unit = {
    source = null
    writer = null
  }

  def stop(): Unit = {
    learner = None
    sinkChanged()
  }
}

private[fused] object FusedPath {
  private final val FreeMisses = 512
}
