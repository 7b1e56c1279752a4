package dev.firesteel.lifecycle

import dev.firesteel.util.{Lack, Viewer}

/** A cache, as those who decide on its release see it. The ledger's entries implement it. */
private[firesteel] abstract class ManagedCache {

  // Only the releaser changes these four.
  @volatile var scopeName: Option[String] = None
  @volatile var openScopes: Int = 0
  @volatile var wasHeld: Boolean = false
  @volatile var runningJobs: Int = 0

  /** Under `keepLast`: its number among those that were each made from the one before, and why their plans grow. */
  @volatile var round: Int = 0
  @volatile var growth: Option[Lack] = None

  def id: Long
  def givenName: Option[String]
  def name: String

  /** The session that cached a DataFrame. */
  def owner: Option[String]

  /** What else a pattern may know it by. */
  def aliases: Seq[String]

  /** By `System.nanoTime`. */
  def lastUse: Long
  def isPinned: Boolean
  def isDataFrame: Boolean

  /** Its blocks are the only copy, so nothing but the user's own call may release it. */
  def isLocalCheckpoint: Boolean

  /** The ids of the `releasing` scopes that were open when it was made. */
  def releasingIds: Seq[String]

  /** Takes Spark's locks. */
  def release(): Unit
}

/** The caches that exist. The ledger implements it. */
private[firesteel] trait CacheDirectory {

  /** The oldest first. */
  def caches: Seq[ManagedCache]
  def isLive(cache: ManagedCache): Boolean

  /** Catches up with Spark SQL's cache manager, which posts no events. */
  def refreshDataFrames(): Unit
}

/** The cache of one RDD or Dataset, which comes and goes. */
private[firesteel] trait CacheLookup {
  def find(): Option[ManagedCache]
  def isFull: Boolean

  /** Whoever has the data in hand. */
  def viewer: Viewer

  /** The caches that it is computed from. */
  def inputs: Seq[ManagedCache]
}

/** A SQL query, or else one stage of a job. */
private[firesteel] final case class ReaderId(isQuery: Boolean, id: Long)
