package dev.firesteel.monitor.findings

/** Something that the user should change. In snake case, the names of its fields are public. */
private[firesteel] final case class Finding(
    kind: String,
    name: String,
    callSite: Option[String],
    message: String,
    fix: String,
    evidence: Map[String, Any]
)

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
  val WrongLevel: String = list("wrong_level")
  val UnreadColumns: String = list("unread_columns")
  val NotNative: String = list("not_native")
  val StoredTwice: String = list("stored_twice")
  val SlowClass: String = list("slow_class")
  val DeadSetting: String = list("dead_setting")
  val Stale: String = "stale"

  /** All that are found without a request to check sources. */
  def polled: Seq[String] = listed

  private def list(kind: String) = {
    listed :+= kind
    kind
  }
}
