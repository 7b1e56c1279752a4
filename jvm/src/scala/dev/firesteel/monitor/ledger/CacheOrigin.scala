package dev.firesteel.monitor.ledger

import dev.firesteel.lifecycle.CacheReleaser
import dev.firesteel.monitor.CallSites
import org.apache.spark.SparkContext

/** Where and when a cache was asked for, and the `releasing` scopes that were open.
  *
  * @param variable that holds it in Python
  * @param library that made it for its own use, when the user's line called that
  * @param isOfTableFormat whether that library is a table format. Its caches are in no report, and are never released.
  * @param owner the session that cached a DataFrame
  */
private[firesteel] final case class CacheOrigin(
    site: Option[String],
    releasingIds: Seq[String],
    nanoTime: Long,
    variable: Option[String] = None,
    library: Option[String] = None,
    isOfTableFormat: Boolean = false,
    owner: Option[String] = None
)

private[firesteel] object CacheOrigin {
  def here(spark: SparkContext, owner: Option[String]): CacheOrigin = {
    val library = CallSites.libraryOfThisThread(spark)
    val variable = Option(spark.getLocalProperty(CallSites.VariableKey)).filter(_ => library.isEmpty)
    CacheOrigin(
      CallSites.ofThisThread(spark),
      CacheReleaser.openReleasingIds(spark),
      System.nanoTime,
      variable,
      library,
      library.nonEmpty && CallSites.isOfTableFormat,
      owner
    )
  }
}
