package dev.firesteel.monitor.ledger

/** The sums over all caches, released ones included, by who asked for them.
  *
  * @param queries that have read one of our caches
  * @param nativeQueries those of them that computed something inside it
  */
private[firesteel] final case class LedgerTotals(
    users: CacheCounts = CacheCounts(),
    automatic: CacheCounts = CacheCounts(),
    libraries: CacheCounts = CacheCounts(),
    queries: Long = 0,
    nativeQueries: Long = 0
) {
  def all: CacheCounts = users + automatic + libraries

  def plus(cache: Option[CacheEntry], more: CacheCounts): LedgerTotals =
    if (cache.exists(_.origin.isOfTableFormat)) this
    else if (cache.exists(_.origin.library.nonEmpty)) copy(libraries = libraries + more)
    else if (cache.exists(_.data.isAutomatic)) copy(automatic = automatic + more)
    else copy(users = users + more)
}
