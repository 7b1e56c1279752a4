package dev.firesteel.util

import java.util.concurrent.ThreadLocalRandom

/** Estimates the time of many short steps from a random few, since reading the clock costs as much as a step. */
private[firesteel] final class TimeSampler {
  import TimeSampler._

  private[this] var weight = 1
  private[this] var steps = 0L

  /** The estimate for this step, and for those since the last that was timed. */
  def weigh(nanos: Long): Long = {
    val net = math.max(nanos - ClockNanos, 0)
    net + math.min(net, LongestTypical) * (weight - 1)
  }

  /** How many steps to leave untimed now. The first are all timed, and later ones more and more rarely. */
  def nextGap(): Int = {
    steps += weight
    weight = ThreadLocalRandom.current.nextInt(math.min(steps / 8, LongestGap).toInt + 1) + 1
    weight - 1
  }
}

private object TimeSampler {
  private val LongestGap = 512L

  /** Anything longer is taken for a pause, which says nothing of the steps that were left out. */
  private val LongestTypical = 200000L

  private val ClockNanos = Iterator.fill(200)(-System.nanoTime + System.nanoTime).min
}
