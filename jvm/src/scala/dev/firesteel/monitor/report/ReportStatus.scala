package dev.firesteel.monitor.report

import dev.firesteel.monitor.ledger.{CacheRow, LedgerTotals}
import dev.firesteel.store.files.FileSources
import dev.firesteel.util.HumanFormat.{bytes, seconds}
import dev.firesteel.util.{Lack, Release}

/** Whether Firesteel is on, and what it does for the user. In snake case, the names of its fields are public.
  *
  * The caches that libraries make for themselves are in none of these figures.
  *
  * @param time in milliseconds since 1970
  */
private[firesteel] final case class ReportStatus(
    headline: String,
    version: String,
    time: Long,
    isOn: Boolean,
    savedSeconds: Double,
    cachesSavedSeconds: Double,
    automaticSavedSeconds: Double,
    filesSavedSeconds: Double,
    memoryBytes: Long,
    diskBytes: Long,
    filesBytes: Long,
    filesBudgetBytes: Long,
    queries: Long,
    nativeQueries: Long
)

private[firesteel] object ReportStatus {
  def whileOff(lack: Lack): String = s"Firesteel ${Release.Version} is off, since ${lack.cause}. ${lack.fix}".trim

  def whileOn(noPool: Option[Lack]): String = s"Firesteel ${Release.Version} is on" +
    noPool.fold(".")(lack => s", but has no native pool, since ${lack.cause}. ${lack.fix}")

  def of(
      off: Option[Lack],
      noPool: Option[Lack],
      totals: LedgerTotals,
      caches: Seq[CacheRow],
      sources: FileSources
  ): ReportStatus = {
    val (own, files) = (caches.filter(_.library.isEmpty), sources.rows)
    val (ofUsers, automatic, ofFiles) =
      (totals.users.savedSeconds, totals.automatic.savedSeconds, files.map(_.savedSeconds).sum)
    val (memory, disk, kept) = (own.map(_.memoryBytes).sum, own.map(_.diskBytes).sum, files.map(_.bytes).sum)
    val saved = ofUsers + automatic + ofFiles
    val headline = off.fold(
      s"${whileOn(noPool)} It has saved ${seconds(saved)} of task time (caches ${seconds(ofUsers)}, automatic caches " +
        s"${seconds(automatic)}, files ${seconds(ofFiles)}), and takes ${bytes(memory)} of memory and ${bytes(disk + kept)} " +
        s"of disk. ${totals.nativeQueries} of ${totals.queries} queries on a cache ran inside it."
    )(whileOff)
    ReportStatus(
      headline,
      Release.Version,
      System.currentTimeMillis,
      off.isEmpty,
      saved,
      ofUsers,
      automatic,
      ofFiles,
      memory,
      disk,
      kept,
      sources.budget,
      totals.queries,
      totals.nativeQueries
    )
  }
}
