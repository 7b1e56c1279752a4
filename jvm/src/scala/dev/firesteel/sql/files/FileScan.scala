package dev.firesteel.sql.files

import dev.firesteel.conf.Settings
import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.store.files.{Digest, EntryColumn, FileCacheDriver, FileStanding, FolderPlace, NotKept, SharedConf}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.types.StructType

/** The driver's decision to read one of Spark's file scans through the file cache.
  *
  * @param needsSparksRows whether the query must meet exactly the rows that Spark's reader lets through its filters
  */
private[firesteel] final class FileScan private (
    driver: FileCacheDriver,
    place: FolderPlace,
    format: SourceFormat,
    source: Long,
    hadoop: SharedConf,
    standings: Map[Long, FileStanding],
    needsSparksRows: Boolean
) {
  private val isWarming = driver.isWarming

  /** @param filters gives the scan's, with the results of their subqueries */
  def batches(scan: FileSourceScanExec, filters: () => Seq[Expression]): RDD[CachedBatch] = {
    val stock: RDD[_] = if (scan.supportsColumnar) scan.executeColumnar() else scan.execute()
    val session = scan.relation.sparkSession
    val strict: Option[RDD[_]] = format match {
      case _ if needsSparksRows => None
      case SourceFormat.Csv => StrictReaders.csv(scan, hadoop.broadcast)
      case SourceFormat.Json => StrictReaders.json(scan)
      case _: SourceFormat.Columnar => Some(stock)
    }
    val columns = scan.requiredSchema.map { column =>
      EntryColumn(Digest.of(StructType(Seq(column)).json), SqlColumnLayout.stored(column.dataType).width)
    }
    // A reader that hides failures may stop early for a passing cause.
    val hidesFailures = new FileSourceOptions(scan.relation.options).ignoreCorruptFiles
    val reading = new FileReading(
      place = place,
      user = session.sparkContext.sparkUser,
      format = format,
      readerKey = ReaderKey.of(scan, format, hadoop.settings),
      filtersKey = ReaderKey.ofFilters(filters()).filterNot(_ => hidesFailures),
      isFiltered = scan.dataFilters.nonEmpty,
      columns = columns.toVector,
      types = scan.output.map(_.dataType).toVector,
      stock = new SplitReader(stock, scan.supportsColumnar),
      strict = strict.map(new SplitReader(_, scan.supportsColumnar)),
      conf = hadoop.broadcast,
      compression = Settings.CompressionMode(session.sparkContext.getConf),
      minAgeMillis = Settings.FilesMinAge.in(session.sessionState.conf.getConfString(_, null)).toMillis,
      isWarming = isWarming
    )
    new FileCacheRDD(stock, reading, standings, source, driver.reports)
  }
}

private[firesteel] object FileScan {

  /** Splits that are not kept are read a little slower than by Spark alone, so this much of a scan must stand to gain. */
  private val LeastShare = 0.25

  private val EncryptsObjects =
    """fs\..*(encryption[.-](algorithm|key)|encryption\.(encoded\.client-provided-key|context\.provider\.type))""".r.pattern

  /** None if the scan is better left as it is.
    *
    * @param isPartial whether the query may stop before a split's end
    */
  def of(
      scan: FileSourceScanExec,
      driver: FileCacheDriver,
      place: FolderPlace,
      needsSparksRows: Boolean,
      isPartial: Boolean
  ): Option[FileScan] = SourceFormat.of(scan.relation.fileFormat).flatMap { format =>
    val (session, options) = (scan.relation.sparkSession, scan.relation.options)
    val origin = (
      SharedConf.settingsOf(session.sparkContext.hadoopConfiguration),
      session.sessionState.conf.getAllConfs,
      options.toList
    )
    val hadoop = driver.shared(origin)(session.sessionState.newHadoopConfWithOptions(options))
    val standings = obstacleIn(scan, hadoop).toLeft(()).flatMap(_ => surveyed(scan, driver, place, isPartial))
    val source = driver.sources.planned(nameOf(scan), format.name, standings.left.toOption)
    standings.toOption.map(new FileScan(driver, place, format, source, hadoop, _, needsSparksRows))
  }

  def nameOf(scan: FileSourceScanExec): String = scan.tableIdentifier.map(_.unquotedString).getOrElse {
    val roots = scan.relation.location.rootPaths
    // A path may hold a password.
    val first = roots.headOption.fold("no files")(_.toString.replaceFirst("//[^/]*:[^/]*@", "//"))
    if (roots.size > 1) s"$first and ${roots.size - 1} more" else first
  }

  private def obstacleIn(scan: FileSourceScanExec, hadoop: SharedConf): Option[String] = {
    val isHidden = scan.output.size != scan.requiredSchema.size + scan.relation.partitionSchema.size ||
      scan.requiredSchema.exists(column => Seq("_tmp_metadata", "__delta_internal").exists(column.name.startsWith)) ||
      scan.output.exists(_.metadata.contains("__metadata_col"))
    if (scan.relation.sparkSession.sparkContext.getConf.getBoolean("spark.io.encryption.enabled", false))
      Some("spark.io.encryption.enabled is on")
    else if (
      hadoop.settings.exists { case (key, value) =>
        key.contains("encryption") && EncryptsObjects.matcher(key).matches && value.trim.nonEmpty
      } &&
      !scan.relation.location.rootPaths.forall(root => Set("file", "hdfs")(root.toUri.getScheme))
    )
      Some(NotKept.Encrypted.reason)
    else if (isHidden) Some("the query reads _metadata or deletion vectors")
    else
      scan.output.collectFirst {
        case column if !SqlColumnLayout.of(column.dataType).exists(_.isPlain) =>
          s"the query reads ${column.dataType.catalogString}"
      }
  }

  private def surveyed(scan: FileSourceScanExec, driver: FileCacheDriver, place: FolderPlace, isPartial: Boolean) = {
    val files = ListedFiles.of(scan)
    driver.survey(place, files, isRead = !isPartial).flatMap { found =>
      val standings =
        if (isPartial && !driver.isWarming) found.map(standing => standing.copy(idleSince = Left(NotKept.Partial)))
        else found
      val gaining =
        files.zip(standings).collect { case (file, known) if known.isKept || known.idleSince.isRight => file.getLen }
      if (gaining.nonEmpty && gaining.sum >= files.map(_.getLen).sum * LeastShare)
        Right(standings.map(known => known.file -> known).toMap)
      else Left(standings.flatMap(_.idleSince.left.toOption).headOption.fold("it has no files")(_.reason))
    }
  }
}
