package dev.firesteel.lifecycle

import java.util.UUID

import scala.collection.mutable
import scala.concurrent.duration.FiniteDuration

import dev.firesteel.util.{BackgroundThread, HumanFormat, Log, Viewer}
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
  private val windows = mutable.Map.empty[(Option[String], String), Vector[AutoCloseable]]

  /** Keeps a scope that opens apart from one that closes on the same data. */
  private val handover = new Object

  def hasTimeout: Boolean = idleTimeout.nonEmpty

  /** Opens a scope on a cache, which `persist` makes unless it exists. With `owns`, an existing one goes too,
    * unless it is another session's.
    */
  def hold(lookup: CacheLookup, persist: () => Unit, name: Option[String], owns: Boolean): AutoCloseable =
    handover.synchronized {
      val existing = lookup.find()
      if (existing.isEmpty) persist()
      val cache =
        existing.orElse(lookup.find()).getOrElse(throw new IllegalArgumentException("Spark did not cache this data"))
      synchronized {
        val isOwn = existing.isEmpty || lookup.viewer.owns(cache.owner)
        if (existing.isEmpty || owns && isOwn) owned += cache
        if (isOwn && cache.openScopes == 0 && (owned(cache) || cache.givenName.isEmpty))
          cache.scopeName = name.orElse(cache.scopeName)
        cache.wasHeld = true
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

  def keepLast(name: String, viewer: Viewer, holder: AutoCloseable, count: Int): Unit = {
    val older = synchronized {
      val window = windows.getOrElse(viewer.session -> name, Vector.empty) :+ holder
      windows(viewer.session -> name) = window.takeRight(count)
      window.dropRight(count)
    }
    older.foreach(_.close())
  }

  def releaseAfter(cache: ManagedCache, uses: Int): Unit = synchronized(allowances(cache) = new Allowance(uses))

  def releaseMatching(pattern: String, viewer: Viewer): Int = {
    def matches(name: String) = FilenameUtils.wildcardMatch(name, pattern)
    val ended = takeWindows(viewer, matches)
    val count = release(
      refreshed.filter(cache => viewer.owns(cache.owner) && (cache.name +: cache.aliases).exists(matches))
    )
    ended.foreach(_.close())
    count
  }

  /** Releases what `keepLast` holds for a session. */
  def endLoops(viewer: Viewer): Unit = takeWindows(viewer, _ => true).foreach(_.close())

  /** For a remote session, whose calls come on any thread. Closing the result releases the caches that it has made since. */
  def openReleasing(viewer: Viewer): AutoCloseable = {
    val last = refreshed.map(_.id).foldLeft(0L)(_ max _)
    () => release(refreshed.filter(cache => cache.id > last && cache.openScopes == 0 && viewer.owns(cache.owner)))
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

  private def takeWindows(viewer: Viewer, matches: String => Boolean) = synchronized {
    windows.keys
      .filter { case (owner, name) => viewer.owns(owner) && matches(name) }
      .toList
      .flatMap(windows.remove)
      .flatten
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
