package dev.firesteel.monitor.ui

import dev.firesteel.monitor.ledger.{CacheRow, ExecutorRow}
import dev.firesteel.monitor.report.ReportData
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

  /** The released caches of one name and line, as one row, with how many they are. */
  def gathered(released: Seq[CacheRow]): Seq[(CacheRow, Int)] =
    released.groupBy(row => (row.name, row.callSite, row.owner)).values.toList.sortBy(-_.head.id).map { alike =>
      val sum = alike.reduce { (one, other) =>
        one.copy(
          hits = one.hits + other.hits,
          misses = one.misses + other.misses,
          recomputes = one.recomputes + other.recomputes,
          evictions = one.evictions + other.evictions,
          buildSeconds = one.buildSeconds + other.buildSeconds,
          savedSeconds = one.savedSeconds + other.savedSeconds
        )
      }
      sum.copy(hitRate = sum.hits.toDouble / math.max(sum.hits + sum.misses, 1L)) -> alike.size
    }

  val ofReleased: Seq[ReportField[(CacheRow, Int)]] = {
    val lasting =
      ofCaches.filterNot(column => Set("Partitions", "Memory", "Disk", "Raw", "Idle")(column.title)).map { column =>
        ReportField[(CacheRow, Int)](column.title, row => column.text(row._1), column.order.map(_.compose(_._1)))
      }
    lasting.patch(1, Seq(count[(CacheRow, Int)]("Caches")(_._2.toLong)), 0)
  }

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

  def summary(report: ReportData): Seq[(String, String)] = {
    import report.{status, totals}
    val (hits, misses) = (report.files.map(_.hits).sum, report.files.map(_.misses).sum)
    val ofFiles = status.filter(_.filesBudgetBytes > 0).map { now =>
      "File cache" -> s"${bytes(now.filesBytes)} of ${bytes(now.filesBudgetBytes)}, $hits of ${hits + misses} splits served"
    }
    Seq(
      "Task time saved" -> seconds(status.fold(totals.savedSeconds)(_.savedSeconds)),
      "Caches" -> s"${totals.caches} (${totals.released} released)"
    ) ++ Seq(
      "Hit rate" -> s"${percent(totals.hitRate)} (${totals.hits} of ${totals.hits + totals.misses} reads)",
      "Evictions" -> totals.evictions.toString,
      "Memory" -> bytes(totals.memoryBytes),
      "Disk" -> bytes(totals.diskBytes)
    ).filter(_ => totals.caches + totals.released > 0) ++ ofFiles
  }

  private def count[R](title: String)(figure: R => Long) =
    ReportField[R](title, figure(_).toString, Some(figure(_).toDouble))
  private def size[R](title: String)(figure: R => Long) =
    ReportField[R](title, row => bytes(figure(row)), Some(figure(_).toDouble))
  private def time[R](title: String)(figure: R => Double) =
    ReportField[R](title, row => seconds(figure(row)), Some(figure))
}
