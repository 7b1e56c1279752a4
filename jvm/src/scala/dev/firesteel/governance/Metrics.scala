package dev.firesteel.governance

import com.codahale.metrics.{Gauge, MetricRegistry}

/** The ledger in Spark's metrics system. */
private[firesteel] object Metrics {
  private val NamedCaches = 100
  private val OfCache = Map[String, Seq[CacheRow] => Double](
    "hits" -> (_.map(_.hits).sum.toDouble),
    "misses" -> (_.map(_.misses).sum.toDouble),
    "evictions" -> (_.map(_.evictions).sum.toDouble),
    "memoryBytes" -> (_.map(_.memoryBytes).sum.toDouble),
    "diskBytes" -> (_.map(_.diskBytes).sum.toDouble),
    "savedSeconds" -> (_.map(_.savedSeconds).sum)
  )

  def publish(governor: Governor, registry: MetricRegistry): Unit = {
    def gauge[T](name: String)(read: => T) = registry.register(name, (() => read): Gauge[T])
    def counts = governor.ledger.totals
    gauge("total.hits")(counts.hits)
    gauge("total.misses")(counts.misses)
    gauge("total.hitRate")(counts.hitRate)
    gauge("total.recomputes")(counts.recomputes)
    gauge("total.evictions")(counts.evictions)
    gauge("total.savedSeconds")(counts.savedSeconds)
    gauge("total.caches")(governor.recent.totals.caches)
    gauge("total.memoryBytes")(governor.recent.totals.memoryBytes)
    gauge("total.diskBytes")(governor.recent.totals.diskBytes)
    gauge("total.poolUsedBytes")(governor.recent.totals.poolUsedBytes)
    gauge("total.poolBytes")(governor.recent.totals.poolBytes)
    for (kind <- Kind.polled) gauge(s"findings.$kind")(governor.recent.findings.count(_.kind == kind))

    var named = Map.empty[String, Seq[CacheRow]]
    def rowsOf(name: String) = {
      governor.recent
      registry.synchronized(named.getOrElse(name, Nil))
    }
    governor.onSnapshot = snapshot =>
      registry.synchronized {
        val (before, hasName) = (named.keySet, governor.ledger.caches.filter(_.givenName.nonEmpty).map(_.id).toSet)
        val all =
          snapshot.caches.filter(row => hasName(row.id)).groupBy(_.name.take(64).replaceAll("[^A-Za-z0-9]", "_"))
        named = all.toList.sortBy(-_._2.map(_.bytes).sum).take(NamedCaches).toMap
        for (name <- before.diff(named.keySet); figure <- OfCache.keys) registry.remove(s"cache.$name.$figure")
        for (name <- named.keySet.diff(before); (figure, read) <- OfCache)
          gauge(s"cache.$name.$figure")(read(rowsOf(name)))
      }
  }
}
