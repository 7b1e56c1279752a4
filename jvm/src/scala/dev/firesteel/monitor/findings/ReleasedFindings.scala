package dev.firesteel.monitor.findings

import dev.firesteel.monitor.ledger.{CacheEntry, CacheRow, Ledger}
import dev.firesteel.util.LruMap

/** Keeps what was wrong with caches that have been released, since the next run of the job will do the same. */
private[monitor] final class ReleasedFindings(ledger: Ledger) {
  import ReleasedFindings._

  private val kept = new LruMap[(Line, String), Finding](200)

  /** The last round of a loop may go unread, and that is no fault. */
  private val reused = new LruMap[Line, Unit](10000)

  /** @param open the findings of the caches that exist, which take the place of their like */
  def beside(open: Seq[(Line, Finding)], live: Seq[(CacheEntry, CacheRow)], rules: CacheFindings): Seq[Finding] =
    synchronized {
      val lately = ledger.lately.map(cache => cache -> CacheRow.of(cache, cache.stored))
      val lines = (lately ++ live).groupBy(pair => Line.of(pair._1))
      for ((line, caches) <- lines if caches.exists(_._2.hits > 0)) reused.put(line, ())
      // Listeners may still correct the figures of the latest, so those are looked into again.
      val (settled, fresh) = lately.span(_._1.releasedAt.get < System.nanoTime - SettlingNanos)
      def found(caches: Seq[(CacheEntry, CacheRow)]) = caches.groupBy(pair => Line.of(pair._1)).toList.flatMap {
        case (line, own) => ofLine(own, lines(line), rules).map(finding => (line, finding.kind) -> finding)
      }
      for ((key, finding) <- found(settled)) kept.merge(key, finding, (one, other) => larger(one, other))
      ledger.forgetOldest(settled.size)

      var all = found(fresh)
      kept.forEach((key, finding) => all ::= key -> finding)
      val (current, leaks) = (open.map(pair => pair._1 -> pair._2.kind).toSet, all.map(_._1).toSet)
      all.groupBy(_._1).toList.collect {
        case (key @ (line, kind), alike)
            if !current(key) && !(kind == FindingKind.NeverReused && reused.containsKey(line)) &&
              (kind == FindingKind.Leak || !(current ++ leaks)(line -> FindingKind.Leak)) =>
          val worst = alike.map(_._2).reduce(larger)
          worst.copy(message = s"${worst.message} $Released", evidence = worst.evidence + ("released" -> true))
      }
    }
}

private object ReleasedFindings {
  private final val SettlingNanos = 1000000000L
  private val Released = "It has been released since."

  /** @param others all the line's caches that are known, `released` among them */
  private def ofLine(
      released: Seq[(CacheEntry, CacheRow)],
      others: Seq[(CacheEntry, CacheRow)],
      rules: CacheFindings
  ) = {
    def aliveAt(time: Long) =
      others.filter { case (cache, _) => cache.origin.nanoTime < time && cache.releasedAt.forall(_ >= time) }
    // A library's, a scope's and a loop's were always going to be released.
    val unplanned = released.map(_._1).filter { cache =>
      cache.origin.library.isEmpty && cache.releasingIds.isEmpty && !cache.wasHeld
    }
    val fullest = unplanned.map(cache => aliveAt(cache.releasedAt.get)).sortBy(-_.size).take(1)
    fullest.flatMap(caches => rules.leaksIn(caches.sortBy(_._1.id))).map(_._2) ++
      released.flatMap { case (cache, row) => rules.ofReleased(cache, row) }
  }

  private def larger(one: Finding, other: Finding) = Finding.largestFirst(Seq(other, one), Nil).head
}
