package dev.firesteel.sql.files

import java.util.UUID

import scala.util.Try

import dev.firesteel.store.files.Digest
import dev.firesteel.util.Foreign
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.connector.catalog.{SupportsRead, Table}
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/** What Firesteel knows of an Iceberg table as a whole. */
private[firesteel] final class Iceberg private (shown: Foreign) {
  private[files] val table: Foreign = shown.table()

  private[files] val release: String =
    Try(Foreign.statics(shown.beside("org.apache.iceberg.IcebergBuild")).version().toString).getOrElse("unknown")

  /** Why none of its rows can be kept, if that is so. */
  def obstacle: Option[String] =
    if (!Iceberg.KnownReleases.matcher(release).matches)
      Some(s"Firesteel knows Iceberg 1.5 to 1.12, and this is $release")
    else if (!table.beside("org.apache.iceberg.BaseTable").isInstance(table.own))
      Some("it is one of Iceberg's metadata tables")
    else if (!table.encryption().className.endsWith(".PlaintextEncryptionManager")) Some("it is encrypted")
    else None

  def root: Path = new Path(table.location().toString)

  /** The snapshot or the branch that the user has asked for. A newer Iceberg also pins the latest, which does not count. */
  def choice: String = {
    val latest = table.currentSnapshot().option.map(_.snapshotId().toString)
    Digest.of(shown.snapshotId().option.map(_.toString).filterNot(latest.contains), shown.branch())
  }

  /** The same for as long as a new scan with these options would get the same rows. */
  def versionFor(options: CaseInsensitiveStringMap): String = {
    // It refreshes the table here, if its catalog does not keep tables.
    shown.as[SupportsRead].newScanBuilder(options)
    val state = table.operations().current()
    val file = state.metadataFileLocation().option.fold(UUID.randomUUID.toString)(_.toString)
    Digest.of(state.uuid(), file, state.lastUpdatedMillis(), state.refs(), shown.snapshotId())
  }

  /** Each stands for all that lies below it. Files that were added from elsewhere stay where they were. */
  private[files] def paths: Seq[Path] = {
    val roots = root +: Option(property("write.data.path")).map(new Path(_)).toList
    val tasks = table.newScan().planFiles()
    try roots ++ tasks.items.map(task => new Path(Iceberg.locationOf(task.file())))
    finally tasks.close()
  }

  private[files] def property(key: String): String = table.properties().as[java.util.Map[String, String]].get(key)
}

private[firesteel] object Iceberg {
  private[files] val Package = "org.apache.iceberg.spark.source"

  /** Not a vendor's own, whose readers may do more. */
  private val KnownReleases = """1\.([5-9]|1[0-2])\.\d+""".r.pattern

  /** By the exact class. A change log and the table of a row-level command have others. */
  def of(table: Table): Option[Iceberg] =
    Some(Foreign(table)).filter(_.className == s"$Package.SparkTable").map(new Iceberg(_))

  /** Of a data file or a delete file. */
  private[files] def locationOf(file: Foreign): String =
    (if (hasLocation.get(file.own.getClass)) file.location() else file.path()).toString

  private val hasLocation = new ClassValue[Boolean] {
    override def computeValue(file: Class[_]): Boolean = Foreign.statics(file).responds("location")
  }
}
