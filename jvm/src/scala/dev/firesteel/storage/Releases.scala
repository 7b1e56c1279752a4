package dev.firesteel.storage

import dev.firesteel.util.Recent
import org.apache.spark.annotation.Private

/** The RDDs that were unpersisted. Tasks that left the driver before that still ask to cache them. */
@Private final class Releases {
  // The driver sweeps up after any that are no longer listed.
  private val lastStages = new Recent[Int, Int](10000)

  def add(rdd: Int, lastStage: Int): Unit = synchronized(lastStages.put(rdd, lastStage))

  /** A later stage sees the RDD as persisted only if it has been persisted again. */
  def isStale(rdd: Int, stage: Int): Boolean = synchronized(stage <= lastStages.getOrDefault(rdd, -1))
}
