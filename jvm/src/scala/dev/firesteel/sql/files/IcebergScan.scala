package dev.firesteel.sql.files

import java.util.Arrays

import scala.util.Try

import com.fasterxml.jackson.databind.ObjectMapper
import com.fasterxml.jackson.databind.node.ObjectNode
import dev.firesteel.conf.Settings
import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.store.files.{Digest, EntryColumn, FileCacheDriver, ListedFile, NotKept, TableStore}
import dev.firesteel.util.{Foreign, Redaction}
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.Partition
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.objects.InvokeLike
import org.apache.spark.sql.catalyst.expressions.{ApplyFunctionExpression, Expression}
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, DataSourceRDDPartition}

/** A scan of an Iceberg table. Its files and their deletes are those that Iceberg has planned. */
private[firesteel] final class IcebergScan(override val scan: BatchScanExec, iceberg: Iceberg) extends ServedScan {
  import IcebergScan._

  private val session = scan.session
  private lazy val planned = scan.inputPartitions.map(Foreign(_)).toVector
  private lazy val tasks = planned.flatMap(_.taskGroup().tasks().items)
  private lazy val defaultStore = FileSystem.getDefaultUri(session.sparkContext.hadoopConfiguration)

  /** As Iceberg writes them for its readers. */
  private lazy val fields: Vector[ObjectNode] = planned.take(1).flatMap { partition =>
    val text = partition.fields.find(field => SchemaFields(field.getName)).get.get(partition.own).toString
    Foreign(new ObjectMapper().readTree(text).get("fields")).items.map(_.as[ObjectNode])
  }

  override def name: String = Redaction.withoutPassword(scan.table.name)
  override def format: String = "iceberg"
  override val ordinals: IndexedSeq[Int] = scan.output.indices
  override def isFiltered: Boolean = true
  override def offered: Seq[Expression] = Nil

  /** It can skip by its own functions, such as `bucket`. */
  override def mayTake(conjunct: Expression): Boolean =
    conjunct.exists(part => part.isInstanceOf[InvokeLike] || part.isInstanceOf[ApplyFunctionExpression])

  override private[files] def obstacle: Option[String] = iceberg.obstacle.orElse {
    if (!Foreign.statics(classOf[DataSourceRDDPartition]).responds("inputPartitions"))
      Some("Firesteel does not know how this release of Spark reads Iceberg")
    else if (!Scans(scan.scan.getClass.getName) || !tasks.forall(task => Tasks(task.className)))
      Some("it is read to be rewritten")
    else if (fields.exists(_.get("id").asInt > FirstReservedId))
      Some("the query reads a metadata column, such as _file. One that does not is served")
    else if (tasks.exists(_.file().keyMetadata().option.nonEmpty)) Some(NotKept.Encrypted.reason)
    else if (isKeyHidden && !Settings.FilesEncryptedDisk(session.sparkContext.getConf))
      Some(NotKept.MaybeEncrypted.reason)
    else None
  }

  /** Under new deletes it is a new file, which is kept from its second read. */
  override private[files] def files: IndexedSeq[ListedFile] =
    tasks.groupBy(task => Iceberg.locationOf(task.file())).toVector.map { case (location, own) =>
      val deletes = own.head.deletes().items.map(Iceberg.locationOf).toSet
      new ListedFile(own.head.file().fileSizeInBytes().as[Long], deletes.hashCode.toLong, qualified(location))
    }

  override private[files] def partitions(files: IndexedSeq[ListedFile]): Int = planned.size
  override private[files] def decodedShare: Double = 3.0 * (ordinals.size + 1) / (scan.table.columns.length + 1)

  override private[files] def introduceTo(driver: FileCacheDriver, files: IndexedSeq[ListedFile]): Unit = {
    val settings = session.sessionState.conf.getAllConfs
    val prefix = s"spark.sql.catalog.${scan.table.name.takeWhile(_ != '.')}.hadoop."
    val ofCatalog = settings.collect { case (key, value) if key.startsWith(prefix) => key.stripPrefix(prefix) -> value }
    val ofClient = Try(TableStore.settingsOf(iceberg.table.io())).getOrElse(Map.empty)
    for (file <- files.headOption) driver.sweeps.read(new Path(file.path), settings ++ ofCatalog ++ ofClient)
  }

  override private[files] def start(
      current: SparkPlan,
      driver: FileCacheDriver,
      withResults: Expression => Expression
  ): StartedScan[IcebergSplit] = {
    val scan = current.asInstanceOf[BatchScanExec]
    val rows: RDD[_] = executed(scan)
    // A reader finds a column by its id, so one that has been renamed is the same.
    val columns = fields.zip(scan.output).map { case (field, column) =>
      val identity = field.deepCopy().remove(Arrays.asList("name", "doc", "write-default"))
      EntryColumn(Digest.of(identity, column.dataType.json), SqlColumnLayout.stored(column.dataType).width)
    }
    val key = Digest.of(iceberg.release, scan.supportsColumnar, iceberg.table.uuid())
    val reading = new IcebergReading(scan.readerFactory, scan.supportsColumnar, key, columns)
    new StartedScan(rows, scan.inputRDD, splitsIn, reading, isSettled = true)
  }

  /** They are those that Iceberg's runtime filters have left. */
  private def splitsIn(partition: Partition): Seq[IcebergSplit] = for {
    own <- Seq(partition).collect { case own: DataSourceRDDPartition => own }
    group <- Foreign(own).inputPartitions().as[Seq[InputPartition]]
    task <- Foreign(group).taskGroup().tasks().items
  } yield IcebergSplit(group, task.own, qualified(Iceberg.locationOf(task.file())))

  private def qualified(location: String) = new Path(location).makeQualified(defaultStore, new Path("/")).toString

  /** Iceberg's own clients show nothing of a store's keys. Asking the driver spares each task that answer. */
  private def isKeyHidden = tasks.headOption.exists { task =>
    val location = Iceberg.locationOf(task.file())
    Option(new Path(location).toUri.getScheme).exists(Encryption.isHiddenBy) ||
    !IcebergReading.isInHadoop(iceberg.table.io().newInputFile(location))
  }
}

private object IcebergScan {
  private val Scans = Set("SparkBatchQueryScan", "SparkIncrementalAppendScan").map(name => s"${Iceberg.Package}.$name")
  private val Tasks = Set("", "$" + "SplitScanTask").map("org.apache.iceberg.BaseFileScanTask" + _)
  private val SchemaFields = Set("expectedSchemaString", "projectionString")
  private final val FirstReservedId = Int.MaxValue - 200
}
