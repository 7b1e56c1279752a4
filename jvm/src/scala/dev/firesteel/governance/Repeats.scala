package dev.firesteel.governance

import dev.firesteel.util.Recent

/** A result that takes work to compute, and the next such result that was made from it. */
private[firesteel] final case class Step(key: String, consumer: Option[String], name: String, site: Option[String])

/** `seconds` is an upper bound: the cheapest of the runs that included it, for each run but one. */
private[firesteel] final case class Repeat(step: Step, runs: Int, seconds: Double)

/** Counts how often uncached results are computed. */
private[firesteel] final class Repeats {
  private final class Seen(val step: Step) {
    var runs = 0.0
    var cheapest = Double.MaxValue
    var consumers = List.empty[String]
    var isCached = false
  }

  private val seen = new Recent[String, Seen](10000)

  /** `share` is the part of the partitions that was computed. */
  def observe(steps: Seq[Step], share: Double, seconds: Double): Unit = synchronized {
    for ((key, routes) <- steps.groupBy(_.key)) {
      val entry = seen.computeIfAbsent(key, _ => new Seen(routes.head))
      entry.runs += share
      entry.cheapest = math.min(entry.cheapest, seconds / share)
      entry.consumers = (entry.consumers ++ routes.flatMap(_.consumer)).distinct.take(8)
    }
  }

  def mended(keys: Seq[String]): Unit = synchronized(
    keys.flatMap(key => Option(seen.get(key))).foreach(_.isCached = true)
  )

  /** Of a chain that repeats as a whole, only the last step. */
  def found(leastRuns: Int, leastSeconds: Double): Seq[Repeat] = synchronized {
    var entries = Map.empty[String, Seen]
    seen.forEach((key, entry) => if (entry.runs > 1) entries += key -> entry)
    def isExplained(entry: Seen) = entry.consumers.flatMap(entries.get).exists { consumer =>
      (consumer.isCached || consumer.runs >= leastRuns - 0.01) && entry.runs - consumer.runs + 1 < leastRuns
    }
    entries.values.toList
      .filter(entry => entry.runs >= leastRuns - 0.01 && !entry.isCached && !isExplained(entry))
      .map(entry => Repeat(entry.step, math.round(entry.runs).toInt, entry.cheapest * (entry.runs - 1)))
      .filter(_.seconds >= leastSeconds)
      .sortBy(-_.seconds)
  }
}
