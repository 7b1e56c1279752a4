package dev.firesteel.monitor.report

/** Samples over the whole application. The longer it runs, the further apart they are. */
private final class Timeline {
  private var samples = Vector.empty[TimelineSample]
  private var spacingMillis = 250L

  /** Returns the samples so far, which end with this one. */
  def add(sample: TimelineSample): Vector[TimelineSample] = synchronized {
    if (samples.lastOption.exists(sample.time - _.time < spacingMillis)) samples :+ sample
    else {
      if (samples.size >= Timeline.Length) {
        samples = samples.grouped(2).map(_.head).toVector
        spacingMillis = (sample.time - samples.head.time) / samples.size
      }
      samples :+= sample
      samples
    }
  }
}

private object Timeline {
  private val Length = 300
}
