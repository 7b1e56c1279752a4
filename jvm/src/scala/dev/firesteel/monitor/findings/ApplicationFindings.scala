package dev.firesteel.monitor.findings

import dev.firesteel.conf.Settings
import dev.firesteel.monitor.ledger.{CacheRow, ExecutorRow, FallbackTotals}
import dev.firesteel.sql.auto.{PlanRecord, RepeatedPlan}
import dev.firesteel.util.{HumanFormat, Lack, Repeat, RepeatCounter}
import org.apache.spark.SparkConf

/** Findings that belong to no one cache. */
private[monitor] final class ApplicationFindings(conf: SparkConf) {
  import ApplicationFindings._
  import HumanFormat._

  /** The time of a repeated query is charged once: to its result if that is worth a cache, and else to its files. */
  def repeated(rdds: RepeatCounter, plans: PlanRecord, scans: RepeatCounter): Seq[Finding] = {
    val least = Settings.MinTime(conf).toMillis / 1e3
    val (results, files) = (plans.repeated(Thresholds.Repeats), scans.found(Thresholds.Repeats, least))
    def readsAlike(result: RepeatedPlan, scan: Repeat) = scan.step.sources.subsetOf(result.repeat.step.sources)
    val uncovered = files.filterNot { scan =>
      results.exists(result =>
        !result.isTotal && readsAlike(result, scan) && scan.runs - result.repeat.runs + 1 < Thresholds.Repeats
      )
    }
    val ofPlans = results.filterNot(result => result.isTotal && uncovered.exists(readsAlike(result, _))).map { result =>
      val others = Seq(
        Some(s"${Settings.Automatic.key}=true").filter(_ => !result.isAutomatic && result.obstacle.isEmpty),
        Some(s"${Settings.FilesDirectory.key} to a folder on local SSD")
          .filter(_ => files.exists(readsAlike(result, _)))
      )
      val notKept =
        result.obstacle.filter(_ => result.isAutomatic).fold("")(" It was not kept automatically, since " + _ + ".")
      shouldCache(result.repeat, notKept, others.flatten.map(", or set " + _).mkString)
    }
    rdds.found(Thresholds.Repeats, least).map(shouldCache(_, "", "")) ++ ofPlans ++ uncovered.map(shouldKeepFiles)
  }

  private def shouldCache(repeat: Repeat, notKept: String, otherFixes: String) = Finding(
    FindingKind.ShouldCache,
    repeat.step.name,
    repeat.step.site,
    s"It was computed ${repeat.runs} times, which wasted up to ${seconds(repeat.seconds)} of task time.$notKept",
    s"Cache it before its first use$otherFixes.",
    Map("runs" -> repeat.runs, "wasted_seconds" -> repeat.seconds),
    repeat.step.owner
  )

  private def shouldKeepFiles(repeat: Repeat) = Finding(
    FindingKind.ShouldKeepFiles,
    repeat.step.name,
    repeat.step.site,
    s"The same files were scanned by ${repeat.runs} queries, which wasted up to ${seconds(repeat.seconds)} of task time.",
    s"Set ${Settings.FilesDirectory.key} to a folder on local SSD.",
    Map("runs" -> repeat.runs, "wasted_seconds" -> repeat.seconds),
    repeat.step.owner
  )

  def noPool(lack: Lack, caches: Seq[CacheRow]): Finding = {
    val held = caches.map(_.memoryBytes).sum
    val message =
      s"There is no native pool, since ${lack.cause}. So caches stay on the heap, where they take ${bytes(held)}."
    Finding(FindingKind.NoPool, Settings.Memory.key, None, message, lack.fix, Map("bytes" -> held))
  }

  def pressure(executors: Seq[ExecutorRow], caches: Seq[CacheRow]): Seq[Finding] = {
    def use(executor: ExecutorRow) =
      if (executor.poolBytes > 0) executor.poolUsedBytes.toDouble / executor.poolBytes.toDouble
      else executor.heapUsedBytes.toDouble / math.max(executor.heapBytes, 1).toDouble
    val full = executors.filter(use(_) > Thresholds.PoolUse)
    caches.sortBy(-_.memoryBytes).take(1).filter(_ => full.nonEmpty).map { largest =>
      val most = full.map(use).max
      Finding(
        FindingKind.Pressure,
        largest.name,
        largest.callSite,
        s"The ${if (full.head.poolBytes > 0) "pool" else "heap's cache"} is up to ${percent(most)} full on ${plural(full.size.toLong, "executor")}. This is the largest cache, with ${bytes(largest.memoryBytes)}.",
        "Release what is no longer read, or raise spark.firesteel.memory.",
        Map("executors" -> full.map(_.id), "pool_use" -> most),
        largest.owner
      )
    }
  }

  def slowClasses(fallbacks: FallbackTotals): Seq[Finding] =
    fallbacks.ranked
      .filterNot(pair => OfLibraries.exists(pair._1.startsWith))
      .takeWhile(_._2 >= Thresholds.SlowValues)
      .take(20)
      .map { case (name, count) =>
        Finding(
          FindingKind.SlowClass,
          name,
          None,
          s"$count of its values were written by Kryo or by its own hooks, which is slower than generated code.",
          "Keep its data in a plain class or a case class.",
          Map("values" -> count)
        )
      }

  def deadSettings: Seq[Finding] = for {
    key <- conf.getAll.toList.map(_._1).sorted
    (_, instead) <- Dead.find(dead => key.matches(dead._1)).toList
  } yield Finding(
    FindingKind.DeadSetting,
    key,
    None,
    "Spark ignores this setting.",
    s"Remove it. $instead".trim,
    Map("key" -> key)
  )
}

private object ApplicationFindings {

  /** The user cannot change their classes. */
  private val OfLibraries = Seq("org.apache.", "org.roaringbitmap.", "breeze.", "org.graphframes.")

  private val Dead = Seq(
    """spark\.(storage|shuffle|executor)\.(memory|safety|unroll)Fraction|spark\.memory\.useLegacyMode""" ->
      "The size of the cache is spark.firesteel.memory.",
    """spark\.cleaner\.ttl(\..*)?""" -> "To let caches expire, set spark.firesteel.idleTimeout.",
    """spark\.(externalBlockStore|tachyonStore)\..*""" -> "OFF_HEAP now means the native pool.",
    """spark\.(shuffle\.spill|shuffle\.consolidateFiles|closure\.serializer|sql\.tungsten\.enabled|sql\.unsafe\.enabled)""" -> ""
  )
}
