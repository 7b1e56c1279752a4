package dev.firesteel.governance

import java.util.concurrent.Executor

import scala.collection.mutable
import scala.concurrent.duration.FiniteDuration

import org.apache.commons.io.FilenameUtils
import org.slf4j.LoggerFactory

/** Decides when caches are released. It decides under the ledger's lock, and releases outside it. */
private[firesteel] final class Lifecycle(ledger: Ledger, idleTimeout: Option[FiniteDuration], background: Executor) {
  private final class Allowance(var uses: Int) { val readers = mutable.Set.empty[Reader] }

  /** The caches that go when their last holder does. Others were there before any scope. */
  private val owned = mutable.Set.empty[Cache]
  private val allowances = mutable.Map.empty[Cache, Allowance]
  private val windows = mutable.Map.empty[String, Vector[AutoCloseable]]

  /** Keeps a scope that opens apart from one that closes on the same data. */
  private val handover = new Object

  def hasTimeout: Boolean = idleTimeout.nonEmpty

  /** `find` gives the data's cache, if it has one. */
  def hold(
      find: () => Option[Cache],
      persist: () => Unit,
      name: Option[String],
      owns: Boolean
  ): (Cache, AutoCloseable) =
    handover.synchronized {
      val existing = find()
      if (existing.isEmpty) persist()
      val cache = existing.orElse(find()).getOrElse(throw new IllegalArgumentException("Spark did not cache this data"))
      ledger.synchronized {
        if (existing.isEmpty || owns) owned += cache
        if (cache.holders == 0 && (owned(cache) || cache.givenName.isEmpty))
          cache.scopeName = name.orElse(cache.scopeName)
        cache.holders += 1
      }
      var isOpen = true
      val holder: AutoCloseable = () =>
        handover.synchronized {
          val isLast = isOpen && ledger.synchronized {
            cache.holders -= 1
            cache.holders == 0 && owned.remove(cache)
          }
          isOpen = false
          if (isLast) release(Seq(cache))
        }
      (cache, holder)
    }

  def keepLast(name: String, holder: AutoCloseable, count: Int): Unit = {
    val older = ledger.synchronized {
      val window = windows.getOrElse(name, Vector.empty) :+ holder
      windows(name) = window.takeRight(count)
      window.dropRight(count)
    }
    older.foreach(_.close())
  }

  def releaseAfter(cache: Cache, uses: Int): Unit = ledger.synchronized(allowances(cache) = new Allowance(uses))

  def releaseMatching(pattern: String): Int = {
    val ended = ledger.synchronized(
      windows.keys.filter(FilenameUtils.wildcardMatch(_, pattern)).toList.flatMap(windows.remove).flatten
    )
    val count = release(ledger.caches.filter(cache => FilenameUtils.wildcardMatch(cache.name, pattern)))
    ended.foreach(_.close())
    count
  }

  def releaseBlock(id: String): Unit = release(
    ledger.caches.filter(cache => cache.holders == 0 && cache.origin.blocks.contains(id))
  )

  def read(caches: Seq[Cache], reader: Reader): Unit =
    ledger.synchronized(caches.flatMap(allowances.get).foreach(_.readers += reader))

  def begin(caches: Seq[Cache]): Unit = ledger.synchronized(caches.foreach(_.jobs += 1))

  /** A job or a query has ended, which was one use of each cache that its `readers` read. */
  def end(caches: Seq[Cache], readers: Seq[Reader]): Unit = ledger.synchronized {
    caches.foreach(_.jobs -= 1)
    for ((cache, allowance) <- allowances.toList) {
      if (readers.count(allowance.readers.remove) > 0) allowance.uses -= 1
      val isSpent = allowance.uses <= 0 && allowance.readers.isEmpty && cache.jobs == 0
      if (isSpent || !ledger.isLive(cache)) allowances -= cache
      if (isSpent)
        background.execute(() =>
          Harmless("release a cache")(if (cache.holders == 0) release(Seq(cache)) else disown(cache))
        )
    }
  }

  def releaseIdle(): Unit = for (timeout <- idleTimeout; cache <- ledger.caches) {
    val isIdle = System.nanoTime - cache.lastUse >= timeout.toNanos && cache.jobs == 0 && cache.holders == 0
    if (isIdle && !cache.isPinned && release(Seq(cache)) > 0) {
      LoggerFactory
        .getLogger("dev.firesteel.Firesteel")
        .info(s"Released ${Text.oneLine(cache.name)}, which was idle for ${timeout.toCoarsest}")
    }
  }

  /** Leaves the release to the scope that still holds it. */
  private def disown(cache: Cache): Unit = ledger.synchronized(owned += cache)

  // Newest first, since Spark plans a DataFrame's unfilled dependents again when it goes.
  private def release(caches: Seq[Cache]): Int = {
    val releasable = caches.reverse.filter(cache => ledger.isLive(cache) && !cache.subject.isLocalCheckpoint)
    releasable.foreach(_.subject.release())
    // Spark unpersists no RDD for a table that was never filled, so the ledger has not heard of it.
    if (releasable.exists(cache => cache.subject.isTable && ledger.isLive(cache))) ledger.syncTables()
    releasable.size
  }
}
