package dev.firesteel.store.gate

import dev.firesteel.util.LruMap

/** The RDDs that were unpersisted. Tasks that left the driver before that still ask to cache them. */
private final class UnpersistedRdds {
  // The driver sweeps up after any that are no longer listed.
  private val lastStages = new LruMap[Int, Int](10000)

  def add(rdd: Int, lastStage: Int): Unit = synchronized(lastStages.put(rdd, lastStage))

  /** A later stage sees the RDD as persisted only if it has been persisted again. */
  def isStale(rdd: Int, stage: Int): Boolean = synchronized(stage <= lastStages.getOrDefault(rdd, -1))
}
