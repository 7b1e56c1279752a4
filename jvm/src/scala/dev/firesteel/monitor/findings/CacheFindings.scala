package dev.firesteel.monitor.findings

import dev.firesteel.conf.Settings
import dev.firesteel.monitor.ledger.{CacheEntry, CacheRow, ExecutorRow}
import dev.firesteel.util.HumanFormat
import org.apache.spark.SparkConf

/** What is wrong with the caches that exist. docs/monitoring.md gives the rules. */
private[monitor] final class CacheFindings(conf: SparkConf, executors: Seq[ExecutorRow], checkSources: Boolean) {
  import HumanFormat._

  private val minSeconds = Settings.MinTime(conf).toMillis / 1e3

  def of(caches: Seq[(CacheEntry, CacheRow)]): Seq[(Line, Finding)] = {
    val leaks = leaksIn(caches)
    // A leak's one fix mends whatever else is wrong with its caches.
    val leaked = leaks.map(_._1).toSet
    leaks ++ caches.filter(pair => isOpen(pair._1) && !leaked(Line.of(pair._1))).flatMap { case (cache, row) =>
      new Checks(cache, row).all.map(Line.of(cache) -> _)
    }
  }

  def leaksIn(caches: Seq[(CacheEntry, CacheRow)]): Seq[(Line, Finding)] = {
    val lines = caches.filter(pair => isOpen(pair._1) && pair._1.openScopes == 0).groupBy(pair => Line.of(pair._1))
    lines.toList.filter(line => isLeak(line._2)).sortBy(_._2.head._2.id).map { case (line, own) => line -> leak(own) }
  }

  /** What was wrong with a cache that is gone, if it was worth the user's while. */
  def ofReleased(cache: CacheEntry, row: CacheRow): Seq[Finding] =
    if (isOpen(cache) && cache.origin.library.isEmpty) new Checks(cache, row).lasting else Nil

  private def isOpen(cache: CacheEntry) = !cache.data.isLocalCheckpoint && !cache.data.isAutomatic

  private def leftBehind(caches: Seq[(CacheEntry, CacheRow)]) = {
    val newest = caches.map(_._1.origin.nanoTime).max
    // Those that were never read may all be about to be.
    caches.filter { case (cache, row) => cache.lastUse < newest && row.misses > 0 }
  }

  private def isLeak(caches: Seq[(CacheEntry, CacheRow)]) =
    leftBehind(caches).size + 1 >= Thresholds.LeakedCaches

  private def leak(caches: Seq[(CacheEntry, CacheRow)]): Finding = {
    val (newest, left) = (caches.last._2, leftBehind(caches).map(_._2))
    val (held, origin) = (left.map(_.bytes).sum, caches.last._1.origin)
    val maker =
      origin.variable.fold(s"${origin.library.getOrElse("This line")} has made")(_ => "This variable has held")
    Finding(
      FindingKind.Leak,
      newest.name,
      newest.callSite,
      s"$maker ${caches.size} caches. ${left.size} of them, with ${bytes(held)}, have not been read since the newest was made.",
      if (origin.library.nonEmpty) "Call it inside releasing(), which releases what it leaves behind."
      else "Unpersist each once its successor is filled, as keep_last() does.",
      Map("caches" -> caches.size, "left_behind" -> left.size, "bytes" -> held),
      newest.owner
    )
  }

  private final class Checks(cache: CacheEntry, row: CacheRow) {
    private val level = cache.data.level
    private val rereadRate = row.hits.toDouble / math.max(row.hits + row.recomputes, 1).toDouble
    private val isThrashing = row.recomputes > 0 && rereadRate < Thresholds.HitRate
    private val isAtRest = cache.runningJobs == 0

    /** The user cannot change how a library caches, but can give it more room. */
    def all: Seq[Finding] =
      if (cache.origin.library.isEmpty)
        (storedTwice.orElse(use) ++ wrongLevel ++ unreadColumns ++ notNative ++ growing ++ stale).toList
      else
        use
          .filter(_.kind == FindingKind.Thrashing)
          .map(_.copy(fix = "Cache less beside it, or raise spark.firesteel.memory."))
          .toList

    def lasting: Seq[Finding] = {
      val isLarge = row.bytes >= Thresholds.CacheBytes || row.buildSeconds >= math.max(minSeconds, 1)
      val ofUse = use.filter(found => found.kind != FindingKind.PartlyFilled && (isLarge || row.hits > 0))
      (ofUse ++ unreadColumns ++ notNative ++ growing).toList
    }

    private def found(kind: String, message: String, fix: String, evidence: (String, Any)*) =
      Some(Finding(kind, row.name, row.callSite, message, fix, evidence.toMap, row.owner))

    private def use: Option[Finding] =
      if (isThrashing) {
        val causes = row.evictedBy.toList.sortBy(-_._2).map(_._1)
        found(
          FindingKind.Thrashing,
          s"Only ${percent(rereadRate)} of its repeated reads were hits: ${plural(row.recomputes, "partition")} had to be computed again." +
            (if (causes.isEmpty) "" else s" It was evicted by ${some(causes)}."),
          "Give it a level with disk or a priority, cache less beside it, or raise spark.firesteel.memory.",
          "hits" -> row.hits,
          "recomputes" -> row.recomputes,
          "evicted_by" -> row.evictedBy
        )
      } else if (!isAtRest) None
      else if (row.hits + row.misses == 0) {
        found(
          FindingKind.NeverFilled,
          "It is marked for caching, but no action has read it.",
          "Remove the call, or move it before the actions.",
          "idle_seconds" -> row.idleSeconds
        )
      } else if (row.partitions.exists(row.cachedPartitions < _)) {
        found(
          FindingKind.PartlyFilled,
          s"Only ${row.cachedPartitions} of its ${row.partitions.get} partitions are cached.",
          if (row.misses < row.partitions.get)
            "Fill it with count(). Actions such as take() and show() read only a part."
          else "The rest did not fit, or were lost. Give it a level with disk, or raise spark.firesteel.memory.",
          "cached_partitions" -> row.cachedPartitions,
          "partitions" -> row.partitions.get
        )
      } else if (row.hits == 0) {
        found(
          FindingKind.NeverReused,
          s"It holds ${bytes(row.bytes)}, and has had no hit since it was filled.",
          "Remove the call, unless a later action reads it.",
          "bytes" -> row.bytes,
          "idle_seconds" -> row.idleSeconds
        )
      } else if (row.savedSeconds < 0 && -row.savedSeconds >= minSeconds && cache.round <= 1) {
        found(
          FindingKind.NegativeReturn,
          s"Writing and reading it have taken ${seconds(-row.savedSeconds)} more than its ${plural(row.hits, "hit")} saved.",
          "Remove the call: this data is cheap to compute.",
          "saved_seconds" -> row.savedSeconds
        )
      } else None

    private def storedTwice: Option[Finding] =
      if (row.bytes == 0 || !(cache.isCheckpointed || cache.data.isAlsoCheckpointed)) None
      else
        found(
          FindingKind.StoredTwice,
          s"It is checkpointed, and also holds ${bytes(row.bytes)} as a cache.",
          "Unpersist it once the checkpoint is written.",
          "bytes" -> row.bytes
        )

    private def wrongLevel: Option[Finding] = {
      def instead(better: String, why: String) = found(
        FindingKind.WrongLevel,
        s"It is at ${row.level}, but $why.",
        s"Use $better.",
        "level" -> row.level,
        "better" -> better
      )
      val (objects, pool) = (
        if (cache.data.isDataFrame || !level.deserialized) 0 else row.memoryBytes - row.nativeBytes,
        executors.map(_.poolBytes).sum
      )
      val freePool = pool - executors.map(_.poolUsedBytes).sum
      val isReread = row.hits >= 2L * row.cachedPartitions
      if (!level.useDisk && row.recomputes > 0 && row.partitions.exists(row.cachedPartitions < _)) {
        instead(
          "MEMORY_AND_DISK_SER",
          s"does not fit, and ${plural(row.recomputes, "partition")} had to be computed again"
        )
      } else if (row.bytes < Thresholds.CacheBytes) None
      else if (level.replication > executors.size)
        instead(row.level.replaceAll("_\\d+$", ""), s"the application has ${plural(executors.size.toLong, "executor")}")
      else if (level.useOffHeap && pool == 0)
        instead("MEMORY_AND_DISK_SER", "there is no off-heap memory, so it is all on disk")
      else if (objects > 0 && pool > 0 && (row.diskBytes > 0 || objects > executors.map(_.heapBytes).sum / 2)) {
        instead(
          "MEMORY_AND_DISK_SER",
          s"its objects take ${bytes(objects)} of the heap, for which there is little room"
        )
      } else if (!level.useMemory && isReread && row.diskBytes < freePool / 2) {
        instead("MEMORY_AND_DISK_SER", s"is read often, and the pool has ${bytes(freePool)} free")
      } else None
    }

    private def unreadColumns: Option[Finding] = {
      val (all, unread) = (cache.data.columns, cache.data.columns.filterNot(cache.columnsRead))
      if (
        !isAtRest || row.hits == 0 || row.bytes < Thresholds.CacheBytes || cache.columnsRead.isEmpty || unread.isEmpty || unread.size < all.size * Thresholds.UnreadShare
      ) None
      else
        found(
          FindingKind.UnreadColumns,
          s"No query has read ${unread.size} of its ${all.size} columns: ${some(unread)}.",
          "Select the others before caching.",
          "columns" -> unread
        )
    }

    private def notNative: Option[Finding] = {
      val frequent = cache.obstacles.filter { case (what, times) =>
        times >= Thresholds.Repeats && wayRound(what).nonEmpty
      }
      val names = frequent.keys.toList.sorted
      if (frequent.isEmpty || row.bytes < Thresholds.CacheBytes) None
      else
        found(
          FindingKind.NotNative,
          s"Spark filtered or aggregated it row by row ${frequent.values.sum} times, because of: ${some(names)}.",
          names.flatMap(wayRound).distinct.mkString(" "),
          "obstacles" -> frequent
        )
    }

    /** None where the query could not be written otherwise. */
    private def wayRound(obstacle: String) = Some(obstacle).collect {
      case _ if obstacle.matches("(percentile_approx|approx_percentile) .*") =>
        "Where a column has few distinct values, percentile() and median() run inside the cache."
      case _ if obstacle.matches("a (key with a collation|value of type .*)") =>
        "Cast that column to a plain type before caching."
    }

    private def growing: Option[Finding] = cache.growth.filter(_ => cache.round >= Thresholds.Rounds).flatMap { lack =>
      found(
        FindingKind.GrowingPlan,
        s"After ${cache.round} rounds, each takes longer than the last, since ${lack.cause}.",
        lack.fix,
        "rounds" -> cache.round,
        "wasted_seconds" -> row.buildSeconds
      )
    }

    private def stale: Option[Finding] =
      cache.firstFillMillis.filter(_ => checkSources).map(cache.data.changedSources).filter(_.nonEmpty).flatMap {
        files =>
          found(
            FindingKind.Stale,
            s"Files under it have changed since it was filled: ${some(files)}.",
            "Unpersist it, and read the source again.",
            "files" -> files.take(100)
          )
      }
  }
}
