package dev.firesteel.monitor.findings

import dev.firesteel.monitor.ledger.CacheEntry

/** The same for caches that take each other's place. */
private[monitor] final case class Line(owner: Option[String], site: Option[String], name: String, ancestry: String)

private[monitor] object Line {

  /** A shell's lines and a notebook's cells are numbered anew for each run. */
  def of(cache: CacheEntry): Line = {
    val (origin, data) = (cache.origin, cache.data)
    val site = origin.site.filterNot(_.matches("(<(console|stdin|string)>|cell ).*"))
    // A loop's plan is cut, which changes its leaves.
    val ancestry = cache.scopeName.filter(_ => cache.round > 0).getOrElse(data.ancestry)
    Line(origin.owner, site, origin.variable.orElse(site).getOrElse(data.shape), ancestry)
  }
}
