package dev.firesteel.monitor.ui

import dev.firesteel.monitor.ledger.{CacheRow, ExecutorRow}
import dev.firesteel.monitor.report.ReportTotals
import dev.firesteel.store.files.SourceRow
import dev.firesteel.util.HumanFormat._

/** A column of a table. One of figures has an `order`, and is aligned to the right. */
private[ui] final case class ReportField[R](title: String, text: R => String, order: Option[R => Double] = None)

/** What the page and the plain text both show. */
private[ui] object ReportFields {

  /** Beyond this a table is of no use to a reader. The JSON has every row. */
  val MostRows = 1000

  val ofCaches: Seq[ReportField[CacheRow]] = Seq(
    ReportField("Name", _.name),
    ReportField("Call site", _.callSite.getOrElse("unknown")),
    ReportField("Level", _.level),
    ReportField(
      "Partitions",
      row => s"${row.cachedPartitions}/${row.partitions.getOrElse("?")}",
      Some(_.cachedPartitions.toDouble)
    ),
    size("Memory")(_.memoryBytes),
    size("Disk")(_.diskBytes),
    size("Raw")(_.rawBytes),
    count("Hits")(_.hits),
    count("Misses")(_.misses),
    ReportField("Hit rate", row => percent(row.hitRate), Some(_.hitRate)),
    count("Recomputes")(_.recomputes),
    count("Evictions")(_.evictions),
    time("Idle")(_.idleSeconds),
    time("Build")(_.buildSeconds),
    time("Saved")(_.savedSeconds)
  )

  val ofReleased: Seq[ReportField[CacheRow]] =
    ofCaches.filterNot(column => Set("Partitions", "Memory", "Disk", "Raw", "Idle")(column.title))

  val ofFiles: Seq[ReportField[SourceRow]] = Seq(
    ReportField("Files", _.name),
    ReportField("Format", _.format),
    size("Size")(_.bytes),
    count("Hits")(_.hits),
    count("Misses")(_.misses),
    time("Saved")(_.savedSeconds),
    ReportField("Last not kept because", _.notKept.getOrElse(""))
  )

  val ofExecutors: Seq[ReportField[ExecutorRow]] = Seq(
    ReportField("Executor", _.id),
    ReportField("Host", _.host),
    count("Blocks")(_.blocks.toLong),
    ReportField(
      "Native pool",
      row => s"${bytes(row.poolUsedBytes)} / ${bytes(row.poolBytes)}",
      Some(_.poolUsedBytes.toDouble)
    ),
    ReportField(
      "Heap",
      row => s"${bytes(row.heapUsedBytes)} / ${bytes(row.heapBytes)}",
      Some(_.heapUsedBytes.toDouble)
    ),
    size("Disk")(_.diskBytes)
  )

  def summary(totals: ReportTotals): Seq[(String, String)] = Seq(
    "Task time saved" -> seconds(totals.savedSeconds),
    "Caches" -> s"${totals.caches} (${totals.released} released)",
    "Hit rate" -> s"${percent(totals.hitRate)} (${totals.hits} of ${totals.hits + totals.misses} reads)",
    "Evictions" -> totals.evictions.toString,
    "Memory" -> bytes(totals.memoryBytes),
    "Disk" -> bytes(totals.diskBytes)
  )

  private def count[R](title: String)(figure: R => Long) =
    ReportField[R](title, figure(_).toString, Some(figure(_).toDouble))
  private def size[R](title: String)(figure: R => Long) =
    ReportField[R](title, row => bytes(figure(row)), Some(figure(_).toDouble))
  private def time[R](title: String)(figure: R => Double) =
    ReportField[R](title, row => seconds(figure(row)), Some(figure))
}
