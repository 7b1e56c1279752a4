package dev.firesteel.lifecycle

import java.util.UUID

import scala.collection.mutable
import scala.concurrent.duration.FiniteDuration

import dev.firesteel.util.{BackgroundThread, HumanFormat, Log}
import org.apache.commons.io.FilenameUtils
import org.apache.spark.SparkContext

/** Decides when caches are released. It decides under its own lock, which listeners take, and releases outside it. */
private[firesteel] final class CacheReleaser(
    directory: CacheDirectory,
    idleTimeout: Option[FiniteDuration],
    background: BackgroundThread
) {
  private final class Allowance(var uses: Int) { val readers = mutable.Set.empty[ReaderId] }

  /** The caches that go when their last holder does. Others were there before any scope. */
  private val owned = mutable.Set.empty[ManagedCache]
  private val allowances = mutable.Map.empty[ManagedCache, Allowance]
  private val windows = mutable.Map.empty[String, Vector[AutoCloseable]]

  /** Keeps a scope that opens apart from one that closes on the same data. */
  private val handover = new Object

  def hasTimeout: Boolean = idleTimeout.nonEmpty

  /** Opens a scope on a cache, which `persist` makes unless it exists. With `owns`, an existing one goes too. */
  def hold(lookup: CacheLookup, persist: () => Unit, name: Option[String], owns: Boolean): AutoCloseable =
    handover.synchronized {
      val existing = lookup.find()
      if (existing.isEmpty) persist()
      val cache =
        existing.orElse(lookup.find()).getOrElse(throw new IllegalArgumentException("Spark did not cache this data"))
      synchronized {
        if (existing.isEmpty || owns) owned += cache
        if (cache.openScopes == 0 && (owned(cache) || cache.givenName.isEmpty))
          cache.scopeName = name.orElse(cache.scopeName)
        cache.openScopes += 1
      }
      var isOpen = true
      () =>
        handover.synchronized {
          val isLast = isOpen && synchronized {
            cache.openScopes -= 1
            cache.openScopes == 0 && owned.remove(cache)
          }
          isOpen = false
          if (isLast) release(Seq(cache))
        }
    }

  def keepLast(name: String, holder: AutoCloseable, count: Int): Unit = {
    val older = synchronized {
      val window = windows.getOrElse(name, Vector.empty) :+ holder
      windows(name) = window.takeRight(count)
      window.dropRight(count)
    }
    older.foreach(_.close())
  }

  def releaseAfter(cache: ManagedCache, uses: Int): Unit = synchronized(allowances(cache) = new Allowance(uses))

  def releaseMatching(pattern: String): Int = {
    val ended = synchronized(
      windows.keys.filter(FilenameUtils.wildcardMatch(_, pattern)).toList.flatMap(windows.remove).flatten
    )
    val count = release(
      refreshed.filter(cache => (cache.name +: cache.aliases).exists(FilenameUtils.wildcardMatch(_, pattern)))
    )
    ended.foreach(_.close())
    count
  }

  /** Marks the caches that this thread makes from now on, and releases them when the result is closed. */
  def openReleasing(spark: SparkContext): AutoCloseable = {
    val (id, outer) = (UUID.randomUUID.toString, spark.getLocalProperty(CacheReleaser.ReleasingKey))
    spark.setLocalProperty(CacheReleaser.ReleasingKey, (Option(outer).toList :+ id).mkString(","))
    () => {
      spark.setLocalProperty(CacheReleaser.ReleasingKey, outer)
      release(refreshed.filter(cache => cache.openScopes == 0 && cache.releasingIds.contains(id)))
    }
  }

  def read(caches: Seq[ManagedCache], reader: ReaderId): Unit =
    synchronized(caches.flatMap(allowances.get).foreach(_.readers += reader))

  def begin(caches: Seq[ManagedCache]): Unit = synchronized(caches.foreach(_.runningJobs += 1))

  /** A job or a query has ended, which was one use of each cache that its `readers` read. */
  def end(caches: Seq[ManagedCache], readers: Seq[ReaderId]): Unit = synchronized {
    caches.foreach(_.runningJobs -= 1)
    for ((cache, allowance) <- allowances.toList) {
      if (readers.count(allowance.readers.remove) > 0) allowance.uses -= 1
      val isSpent = allowance.uses <= 0 && allowance.readers.isEmpty && cache.runningJobs == 0
      if (isSpent || !directory.isLive(cache)) allowances -= cache
      if (isSpent)
        background.run("release a cache")(if (cache.openScopes == 0) release(Seq(cache)) else disown(cache))
    }
  }

  def releaseIdle(): Unit = for (timeout <- idleTimeout; cache <- refreshed) {
    val isIdle = System.nanoTime - cache.lastUse >= timeout.toNanos && cache.runningJobs == 0 && cache.openScopes == 0
    if (isIdle && !cache.isPinned && release(Seq(cache)) > 0) {
      Log.info(s"Released ${HumanFormat.oneLine(cache.name)}, which was idle for ${timeout.toCoarsest}")
    }
  }

  private def refreshed = {
    directory.refreshDataFrames()
    directory.caches
  }

  /** Leaves the release to the scope that still holds it. */
  private def disown(cache: ManagedCache): Unit = synchronized(owned += cache)

  // Newest first, since Spark plans a DataFrame's unfilled dependents again when it goes.
  private def release(caches: Seq[ManagedCache]): Int = {
    val releasable = caches.reverse.filter(cache => directory.isLive(cache) && !cache.isLocalCheckpoint)
    releasable.foreach(_.release())
    // Spark unpersists no RDD for a table that was never filled, so the directory has not heard of it.
    if (releasable.exists(cache => cache.isDataFrame && directory.isLive(cache))) directory.refreshDataFrames()
    releasable.size
  }
}

private[firesteel] object CacheReleaser {
  private val ReleasingKey = "firesteel.releasing"

  /** The ids of the `releasing` scopes that are open on this thread. */
  def openReleasingIds(spark: SparkContext): Seq[String] =
    Option(spark.getLocalProperty(ReleasingKey)).toList.flatMap(_.split(","))
}
