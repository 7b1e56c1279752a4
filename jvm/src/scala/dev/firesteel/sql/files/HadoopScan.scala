package dev.firesteel.sql.files

import java.util.UUID

import dev.firesteel.conf.Settings
import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.store.files.{Digest, EntryColumn, FileCacheDriver, ListedFile, NotKept, SharedConf}
import dev.firesteel.util.Redaction
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.datasources.{FilePartition, HadoopFsRelation, PartitionedFile}
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.types.StructType

/** A scan by one of Spark's own readers of files, or by Delta Lake's.
  *
  * @param isMetadataUsed whether anything above it may use the columns of `_metadata`
  */
private[firesteel] final class HadoopScan(original: FileSourceScanExec, kind: SourceFormat, isMetadataUsed: Boolean)
    extends ServedScan {
  private val relation = original.relation
  private val session = relation.sparkSession
  private val hasVectors = Delta.hasVectors(original)
  private val stored = original.requiredSchema.size - (if (hasVectors) 1 else 0)

  override val scan: FileSourceScanExec = if (hasVectors) Delta.withoutMaskFilter(original) else original
  override def name: String = HadoopScan.nameOf(original)
  override def format: String = kind.name
  override def isFiltered: Boolean = scan.dataFilters.nonEmpty
  override def offered: Seq[Expression] = scan.dataFilters
  override def neverTakes(conjunct: Expression): Boolean = hasVectors && Delta.isMaskFilter(conjunct)

  override val ordinals: IndexedSeq[Int] =
    (0 until stored) ++ relation.partitionSchema.indices.map(_ + scan.requiredSchema.size)

  override private[files] def obstacle: Option[String] = {
    val schemes = relation.location.rootPaths.map(_.toUri.getScheme)
    val hasMetadata = scan.output.size != ordinals.size || scan.output.exists(_.metadata.contains("__metadata_col"))
    val hidden = scan.requiredSchema.fieldNames.take(if (hasVectors) stored - 1 else stored)
    if (schemes.nonEmpty && schemes.forall(Encryption.isHiddenBy) && !isDiskEncrypted)
      Some(NotKept.MaybeEncrypted.reason)
    else if (hasMetadata && (isMetadataUsed || !hasVectors) || hidden.exists(_.startsWith("_tmp_metadata")))
      Some("the query reads _metadata. One that does not is served")
    else Delta.obstacleIn(scan, hidden.toList)
  }

  override private[files] def files: IndexedSeq[ListedFile] = ListedFiles.of(scan)

  override private[files] def partitions(files: IndexedSeq[ListedFile]): Int = {
    val conf = session.sessionState.conf
    (files
      .foldLeft(files.size * conf.filesOpenCostInBytes)(_ + _.length) / math.max(conf.filesMaxPartitionBytes, 1)).toInt
  }

  override private[files] def decodedShare: Double =
    (if (kind.isInstanceOf[SourceFormat.Columnar]) 3.0 else 1.0) * (stored + 1) / (relation.dataSchema.size + 1)

  override private[files] def introduceTo(driver: FileCacheDriver, files: IndexedSeq[ListedFile]): Unit =
    HadoopScan.introduce(relation, driver)

  override private[files] def start(
      current: SparkPlan,
      driver: FileCacheDriver,
      withResults: Expression => Expression
  ): StartedScan[PartitionedFile] = {
    val scan = current.asInstanceOf[FileSourceScanExec]
    def settings = HadoopScan.settingsOf(relation, ReaderKey.sessionsOf(scan).map(_.getAllConfs))
    val before = settings
    val planned: RDD[_] = executed(scan)
    // Spark's own RDD also counts the scan's rows, but it reads a split only if it has not regrouped them.
    val stock: RDD[_] = if (planned.partitions.forall(_.isInstanceOf[FilePartition])) planned else scan.inputRDD
    val hadoop = driver.shared(before)(session.sessionState.newHadoopConfWithOptions(relation.options))
    val readerKey = ReaderKey.ofDriver(scan, kind, hadoop.chosen)
    val others = new OtherReaders(scan, hadoop, readerKey, () => settings == before)
    val readers = HadoopReading.Readers(
      stock,
      unfiltered = Some(kind).filter(_ != SourceFormat.Json && isFiltered).map(_ => others.unfiltered),
      strict =
        if (kind == SourceFormat.Csv) others.strictCsv else if (kind == SourceFormat.Json) others.strictJson else None,
      mask = if (hasVectors) Some(others.mask) else None,
      scan.supportsColumnar
    )
    val columns = scan.requiredSchema.take(stored).map { column =>
      EntryColumn(Digest.of(StructType(Seq(column)).json), SqlColumnLayout.stored(column.dataType).width)
    }
    // A reader that hides failures may stop early for a passing cause.
    val hidesFailures = new FileSourceOptions(relation.options).ignoreCorruptFiles
    // If another thread has changed a setting meanwhile, nobody knows which value the readers have.
    val isSettled = settings == before
    val reading = new HadoopReading(
      format = kind,
      readerKey = if (isSettled) readerKey else UUID.randomUUID.toString,
      filtersKey = ReaderKey.ofFilters(scan.dataFilters.map(withResults)).filterNot(_ => hidesFailures),
      isFiltered = isFiltered,
      columns = columns.toVector,
      ordinals = ordinals.toVector,
      readers = readers,
      vectors = if (hasVectors) Some(Delta.vectorsOf(relation)) else None,
      conf = hadoop.broadcast,
      isDiskEncrypted = isDiskEncrypted
    )
    new StartedScan(planned, scan.inputRDD, _.asInstanceOf[FilePartition].files.toList, reading, isSettled)
  }

  private def isDiskEncrypted = Settings.FilesEncryptedDisk(session.sparkContext.getConf)
}

private[firesteel] object HadoopScan {
  def nameOf(scan: FileSourceScanExec): String = scan.tableIdentifier.fold(nameOf(scan.relation))(_.unquotedString)

  def nameOf(relation: HadoopFsRelation): String = {
    val roots = relation.location.rootPaths
    val first = roots.headOption.fold("no files")(root => Redaction.withoutPassword(root.toString))
    if (roots.size > 1) s"$first and ${roots.size - 1} more" else first
  }

  /** All that a relation's Hadoop settings are made from. */
  private[files] def settingsOf(relation: HadoopFsRelation, sessions: Seq[Map[String, String]]): Any =
    (SharedConf.settingsOf(relation.sparkSession.sparkContext.hadoopConfiguration), sessions, relation.options.toList)

  private[files] def introduce(relation: HadoopFsRelation, driver: FileCacheDriver): Unit = {
    val settings = relation.sparkSession.sessionState.conf.getAllConfs ++ relation.options
    relation.location.rootPaths.headOption.foreach(driver.sweeps.read(_, settings))
  }
}
