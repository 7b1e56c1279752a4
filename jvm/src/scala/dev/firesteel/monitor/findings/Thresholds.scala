package dev.firesteel.monitor.findings

/** What is too little to be worth a finding. docs/monitoring.md gives each with its finding. */
private[findings] object Thresholds {
  val CacheBytes: Long = 1L << 20
  val LeakedCaches: Int = 3
  val Repeats: Int = 3
  val Rounds: Int = 5
  val SlowValues: Long = 10000
  val HitRate: Double = 0.7
  val PoolUse: Double = 0.8
  val UnreadShare: Double = 0.5
}
