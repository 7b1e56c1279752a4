package dev.firesteel.util

/** A result that takes work to compute, and the next such result that was made from it.
  *
  * @param sources the first path of each table that it reads
  */
private[firesteel] final case class LineageStep(
    key: String,
    consumer: Option[String],
    name: String,
    site: Option[String],
    owner: Option[String] = None,
    sources: Set[String] = Set.empty
)

/** `seconds` is an upper bound: the cheapest of the runs that included it, for each run but one. */
private[firesteel] final case class Repeat(step: LineageStep, runs: Int, seconds: Double)

/** Counts how often uncached results are computed. */
private[firesteel] final class RepeatCounter {
  import RepeatCounter.Seen

  private val seen = new LruMap[String, Seen](10000)

  /** `share` is the part of the partitions that was computed. */
  def observe(steps: Seq[LineageStep], share: Double, seconds: Double): Unit = synchronized {
    for ((key, routes) <- steps.groupBy(_.key)) {
      val before = seen.getOrDefault(key, Seen(routes.head, 0, Double.MaxValue, Nil, isCached = false))
      val consumers = (before.consumers ++ routes.flatMap(_.consumer)).distinct.take(8)
      val cheapest = math.min(before.cheapest, seconds / share)
      seen.put(key, before.copy(runs = before.runs + share, cheapest = cheapest, consumers = consumers))
    }
  }

  def isCached(key: String): Boolean = synchronized(Option(seen.get(key)).exists(_.isCached))

  def markCached(keys: Seq[String], isCached: Boolean = true): Unit =
    keys.foreach(key => synchronized(seen.computeIfPresent(key, (_, entry) => entry.copy(isCached = isCached))))

  /** Of a chain that repeats as a whole, only the last step. */
  def found(leastRuns: Int, leastSeconds: Double): Seq[Repeat] = {
    // Listeners wait for this lock, so it is held only for the copy.
    val copied = synchronized(seen.values.toArray(Array.empty[Seen]))
    val entries = copied.filter(_.runs > 1).map(entry => entry.step.key -> entry).toMap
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

private object RepeatCounter {
  private final case class Seen(
      step: LineageStep,
      runs: Double,
      cheapest: Double,
      consumers: List[String],
      isCached: Boolean
  )
}
