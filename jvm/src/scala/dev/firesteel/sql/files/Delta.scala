package dev.firesteel.sql.files

import java.util.concurrent.ConcurrentHashMap

import scala.util.Try

import dev.firesteel.sql.PlanCopies
import dev.firesteel.store.files.Digest
import dev.firesteel.util.Foreign
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionSet, ScalaUDF}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.{FileFormat, FileIndex, HadoopFsRelation, PartitionedFile}
import org.apache.spark.sql.types.StructType

/** What Firesteel knows of Delta Lake.
  *
  * Once a table has a deletion vector, its scan gives two more columns: one that marks the deleted rows, which a filter
  * above it drops, and each row's place in its file. It also gives all of `_metadata`.
  */
private[firesteel] object Delta {
  private val Package = "org.apache.spark.sql.delta"
  private val Mask = "__delta_internal_is_row_deleted"
  private val RowIndex = "_tmp_metadata_row_index"

  /** Those in which each split carries its vector. In any other, a split with none might still have deleted rows. */
  private val KnownReleases = """(3\.[23]|4\.[0-5])\.\d+""".r.pattern

  private[files] val Undeleted: InternalRow = InternalRow(0.toByte)

  /** Delta reads its own log through Spark. */
  def isLog(relation: HadoopFsRelation): Boolean =
    relation.location.getClass.getName == s"$Package.DeltaLogFileIndex" ||
      relation.location.rootPaths.headOption.exists(_.toUri.getPath.split('/').contains("_delta_log"))

  /** Whether it reads the list of a table's files, which Delta keeps cached. */
  def isState(scan: RDDScanExec): Boolean = Option(scan.rdd.name).exists(_.startsWith("Delta Table State"))

  /** One of the UDFs with which Delta counts the files that it skips. They ask nothing of their task. */
  def isFileCounter(part: Expression): Boolean = part match {
    case call: ScalaUDF => call.function.getClass.getName.startsWith(s"$Package.stats.")
    case _ => false
  }

  /** The rows from which Delta 3 makes its `AddFile`s, if that is all that `objects` does. Spark's own function unwraps each. */
  def belowAddFiles(objects: SerializeFromObjectExec): Option[SparkPlan] = objects.child match {
    case map: MapElementsExec
        if map.func.getClass.getName.startsWith("org.apache.spark.sql.Dataset$") &&
          map.outputObjAttr.dataType.simpleString == s"$Package.actions.AddFile" =>
      Some(map.child).collect { case rows: DeserializeToObjectExec => rows.child }
    case _ => None
  }

  /** Whether it reads the latest snapshot, or else the one that it was made for. */
  def isTable(index: FileIndex): Boolean = index.getClass.getName == s"$Package.files.TahoeLogFileIndex"

  /** The snapshot that a query would read now. A table that is made again at the same path has another id. */
  def versionOf(table: FileIndex): String = {
    val snapshot = Foreign(table).getSnapshot()
    Digest.of(snapshot.metadata().id(), snapshot.version(), snapshot.timestamp())
  }

  /** Delta renames columns by its table's schema. */
  private[files] def mappingOf(format: FileFormat): String = {
    val mode = Foreign(format).columnMappingMode().own.getClass.getSimpleName
    if (mode.startsWith("NoMapping")) "" else mode + Foreign(format).referenceSchema().as[StructType].json
  }

  /** The filters that Delta has chosen the files by. Given any others, it runs a job to choose them again. */
  private[files] def preparedFilters(index: FileIndex): Option[Seq[Expression]] =
    Some(Foreign(index))
      .filter(_.className == s"$Package.stats.PreparedDeltaFileIndex")
      .flatMap(prepared => Try(prepared.preparedScan().allFilters().as[ExpressionSet].toList).toOption)

  private[files] def hasVectors(scan: FileSourceScanExec): Boolean =
    scan.requiredSchema.fieldNames.endsWith(Seq(Mask, RowIndex)) && releaseOf(scan).exists(isKnown)

  /** @param columns those that would be kept as data */
  private[files] def obstacleIn(scan: FileSourceScanExec, columns: Seq[String]): Option[String] =
    columns.find(_.startsWith("__delta_internal")).map { _ =>
      releaseOf(scan).filterNot(isKnown) match {
        case Some(release) => s"it has deletion vectors, which are served under Delta 3.2 to 4.5, and this is $release"
        case None => "it has deletion vectors, and spark.databricks.delta.deletionVectors.useMetadataRowIndex is off"
      }
    }

  private[files] def isMaskFilter(filter: Expression): Boolean = filter.references.exists(_.name == Mask)

  /** No reader can use that filter, and with it Delta would choose the files a second time. */
  private[files] def withoutMaskFilter(scan: FileSourceScanExec): FileSourceScanExec =
    if (scan.dataFilters.isEmpty) scan
    else PlanCopies.replacing(scan, scan.dataFilters, scan.dataFilters.filterNot(isMaskFilter))

  /** As it is before the table's first vector. */
  private[files] def withoutMask(schema: StructType): StructType = StructType(schema.filter(_.name != Mask))

  private[files] def vectorsOf(relation: HadoopFsRelation): Vectors = {
    val format = Foreign(relation.fileFormat)
    new Vectors(
      format.beside(s"$Package.actions.DeletionVectorDescriptor$$"),
      format.tablePath().as[Option[String]].get
    )
  }

  /** The deletion vectors of one table. It travels inside tasks. */
  private[files] final class Vectors(descriptors: Class[_], table: String) extends Serializable {

    /** Many vectors lie in one file. */
    @transient private lazy val versions = new ConcurrentHashMap[Path, String]

    /** Names the split's vector, if it has one. Throws unless this user can read it. */
    def of(split: PartitionedFile, conf: Configuration): Option[String] = {
      val about = split.otherConstantMetadataColumnValues
      about.get("row_index_filter_id_encoded").map(_.toString).map { text =>
        val parser = Foreign(descriptors.getField("MODULE$").get(null))
        val vector = if (text.startsWith("{")) parser.fromJson(text) else parser.deserializeFromBase64(text)
        val file = if (vector.isOnDisk().as[Boolean]) Some(vector.absolutePath(new Path(table)).as[Path]) else None
        val version = file.map { path =>
          versions.computeIfAbsent(path, _ => Original.inHadoop(path, None, conf, _.getFileSystem(conf)).version)
        }
        Digest.of(text, about("row_index_filter_type"), file, version)
      }
    }
  }

  private def isKnown(release: String) = KnownReleases.matcher(release).matches

  private def releaseOf(scan: FileSourceScanExec): Option[String] =
    Try(Foreign.statics(Foreign(scan.relation.fileFormat).beside("io.delta.package")).VERSION().toString).toOption
}
