package dev.firesteel.monitor.ledger

import scala.collection.mutable

import dev.firesteel.serializer.core.FallbackCounts

/** The values that took the serializer's fallback, by class, over the whole application. `own` are the driver's. */
private[firesteel] final class FallbackTotals(own: FallbackCounts) {
  private val totals = mutable.Map.empty[String, Long].withDefaultValue(0L)

  def add(counts: Map[String, Long]): Unit = synchronized {
    for ((name, count) <- counts) totals(name) += count
  }

  /** The largest first. */
  def ranked: Seq[(String, Long)] = {
    add(own.takeNew())
    synchronized(totals.toVector).sortBy(-_._2)
  }
}
