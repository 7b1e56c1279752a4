package dev.firesteel.sql.files

import dev.firesteel.sql.{Owners, SqlColumnLayout}
import dev.firesteel.store.files.{FileCacheDriver, FolderPlace, ListedFile, Standings, Survey}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.SparkPlan

/** The driver's decision to read one of Spark's scans through the file cache.
  *
  * @param keepsMore false if the query may stop before a split's end
  */
private[firesteel] final class FileScan private (
    served: ServedScan,
    driver: FileCacheDriver,
    place: FolderPlace,
    source: Long,
    files: IndexedSeq[ListedFile],
    survey: Survey,
    tolerance: Tolerance,
    keepsMore: Boolean
) {
  private val isWarming = driver.isWarming
  private val bytes = files.foldLeft(0L)(_ + _.length)

  /** About, for the choice of packs. */
  val partitions: Int = served.partitions(files)
  val decodedBytes: Long = (bytes * served.decodedShare).toLong

  def isKept: Boolean = survey.sample.forall(_._1.isKept)

  def batches(scan: SparkPlan, withResults: Expression => Expression): RDD[CachedBatch] = {
    val started = served.start(scan, driver, withResults)
    val terms = ScanTerms(
      Keeping.in(scan.session, place, isWarming),
      source,
      driver.reports,
      served.ordinals.map(scan.output(_).dataType),
      needsSparksRows = tolerance == Tolerance.SparksRows,
      trial = Some(tolerance).collect { case risky: Tolerance.IfNoneFails => risky.bind(scan.conf) },
      isSmall = bytes <= FileScan.BytesPerTask * scan.session.sparkContext.defaultParallelism
    )
    new FileCacheRDD(started, terms, if (started.isSettled) survey.all else Standings.Unknown, keepsMore)
  }
}

private[firesteel] object FileScan {

  /** Splits that are not kept are read a little slower than by Spark alone, so this much of a scan must stand to gain. */
  private val LeastShare = 0.25
  private val BytesPerTask = 128L << 20

  /** None if the scan is better left as it is.
    *
    * @param isPartial whether the query may stop before a split's end
    */
  def of(
      served: ServedScan,
      driver: FileCacheDriver,
      place: FolderPlace,
      tolerance: => Tolerance,
      isPartial: Boolean
  ): Option[FileScan] = {
    val keepsMore = !isPartial || driver.isWarming
    val found = obstacleIn(served).toLeft(served.files).flatMap { files =>
      served.introduceTo(driver, files)
      driver.survey(place, served.name, files, isRead = !isPartial).flatMap(gaining(_, keepsMore)).map(files -> _)
    }
    val source = driver.planned(served.name, served.format, found.left.toOption, Owners.of(served.scan.session))
    found.toOption.map { case (files, survey) =>
      new FileScan(served, driver, place, source, files, survey, tolerance, keepsMore)
    }
  }

  private def obstacleIn(served: ServedScan): Option[String] =
    Keeping
      .obstacleIn(served.scan.session)
      .orElse(served.obstacle)
      .orElse(served.ordinals.map(served.scan.output).collectFirst {
        case column if !SqlColumnLayout.of(column.dataType).exists(_.isPlain) =>
          s"the query reads ${column.dataType.catalogString}. One without that column is served"
      })

  private def gaining(survey: Survey, keepsMore: Boolean): Either[String, Survey] = {
    val sample = survey.sample
    val gains = sample.collect { case (known, bytes) if known.isKept || known.admission(keepsMore).isRight => bytes }
    if (gains.nonEmpty && gains.sum >= sample.map(_._2).sum * LeastShare) Right(survey)
    else
      Left(
        sample
          .flatMap(_._1.admission(keepsMore).left.toOption)
          .headOption
          .fold("the query reads none of its files")(_.reason)
      )
  }
}
