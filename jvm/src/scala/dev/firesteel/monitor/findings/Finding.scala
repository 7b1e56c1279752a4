package dev.firesteel.monitor.findings

import dev.firesteel.monitor.ledger.CacheRow

/** Something that the user should change. In snake case, the names of its fields are public. */
private[firesteel] final case class Finding(
    kind: String,
    name: String,
    callSite: Option[String],
    message: String,
    fix: String,
    evidence: Map[String, Any],
    owner: Option[String] = None
) {

  /** Whether its cache has been released since. */
  private[firesteel] def wasReleased(): Boolean = evidence.contains("released")
}

private[firesteel] object Finding {

  /** A second of task time counts for as much as this much memory. */
  private val BytesPerSecond = 100e6

  /** Wrong answers and a missing pool first, and then by the time or the room at stake. */
  def largestFirst(findings: Seq[Finding], caches: Seq[CacheRow]): Seq[Finding] = {
    val byName = caches.map(row => row.name -> row).toMap
    findings.sortBy { finding =>
      def figure(key: String) = finding.evidence.get(key).collect { case number: Number => number.doubleValue.abs }
      val cache = byName.get(finding.name)
      val recomputing = cache.map(row => row.buildSeconds * row.recomputes.toDouble / math.max(row.misses, 1).toDouble)
      val seconds = figure("wasted_seconds").orElse(figure("saved_seconds")).orElse(recomputing)
      val bytes = figure("bytes").orElse(cache.map(_.bytes.toDouble))
      (
        !Set(FindingKind.Stale, FindingKind.NoPool)(finding.kind),
        -seconds.getOrElse(0.0) - bytes.getOrElse(0.0) / BytesPerSecond
      )
    }
  }
}

/** The kinds of [[Finding]], as reports and gauges name them. */
private[firesteel] object FindingKind {
  private var listed = Vector.empty[String]

  val NeverReused: String = list("never_reused")
  val NeverFilled: String = list("never_filled")
  val PartlyFilled: String = list("partly_filled")
  val Leak: String = list("leak")
  val Thrashing: String = list("thrashing")
  val Pressure: String = list("pressure")
  val NegativeReturn: String = list("negative_return")
  val ShouldCache: String = list("should_cache")
  val ShouldKeepFiles: String = list("should_keep_files")
  val WrongLevel: String = list("wrong_level")
  val UnreadColumns: String = list("unread_columns")
  val NotNative: String = list("not_native")
  val StoredTwice: String = list("stored_twice")
  val SlowClass: String = list("slow_class")
  val DeadSetting: String = list("dead_setting")
  val NoPool: String = list("no_pool")
  val GrowingPlan: String = list("growing_plan")
  val Stale: String = "stale"

  /** Every session may see these. */
  val OfSettings: Set[String] = Set(DeadSetting, NoPool)

  /** All that are found without a request to check sources. */
  def polled: Seq[String] = listed

  private def list(kind: String) = {
    listed :+= kind
    kind
  }
}
