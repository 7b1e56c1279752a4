package dev.firesteel.plugin

import dev.firesteel.monitor.report.ReportStatus
import dev.firesteel.sql.files.NamedFiles
import dev.firesteel.store.files.FolderPlace
import dev.firesteel.util.{Log, Redaction}
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.{Dataset, SparkSession}

/** `warm` and `forget`, for every client. Each also logs the warnings that it returns. */
private[firesteel] object FileCalls {

  /** Gives a warning for each source that it could not keep. */
  def warm(data: Dataset[_]): Seq[String] = logged(cacheOf(data.sparkSession).toList.flatMap { cache =>
    val sources = cache.warm(placeIn(data.sparkSession))(readAll(data))
    if (sources.isEmpty) Seq("Firesteel had nothing to warm: the query reads no table or file, or only a cache of one.")
    else for (row <- sources; reason <- row.notKept) yield s"Firesteel did not keep all of ${row.name}: $reason."
  })

  /** Gives the bytes freed, and a warning if there were none. */
  def forget(spark: SparkSession, path: String): (Long, Seq[String]) = cacheOf(spark).fold(0L -> Seq.empty[String]) {
    cache =>
      val named = new NamedFiles(spark, path)
      val freed = cache.forget(placeIn(spark), named.paths)
      if (freed == 0 && named.isUnknown)
        throw new IllegalArgumentException(
          s"There is no table, view or file named $path, and nothing was kept of one. For files that are gone, give their full path."
        )
      freed -> logged(if (freed == 0) Seq(s"Firesteel had kept nothing of $path.") else Nil)
  }

  /** With a plan of its own. Not as a write to nowhere, in which Delta 3 cannot read deletion vectors. */
  private def readAll(data: Dataset[_]): Unit = {
    val query = data.select("*").queryExecution
    SQLExecution.withNewExecutionId(query, None)(query.toRdd.foreach(Ignore))
  }

  private object Ignore extends (Any => Unit) with Serializable {
    override def apply(row: Any): Unit = ()
  }

  private def logged(warnings: Seq[String]) = {
    warnings.foreach(Log.warn)
    warnings.map(Redaction(_))
  }

  private def cacheOf(spark: SparkSession) = Installation.files.orElse {
    val context = spark.sparkContext
    for (lack <- Absence.causeIn(context)) throw new IllegalStateException(ReportStatus.whileOff(lack))
    None
  }

  private def placeIn(spark: SparkSession) = FolderPlace.in(spark.sessionState.conf.getConfString(_, null))
}
