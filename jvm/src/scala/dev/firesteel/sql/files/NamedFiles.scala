package dev.firesteel.sql.files

import java.net.URI

import scala.util.Try
import scala.util.control.NonFatal

import org.apache.hadoop.fs.{Path, UnsupportedFileSystemException}
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.{AnalysisException, SparkSession}

/** The files that a user means by a path, a glob, or the name of a table or a view. A text such as `events` may be both. */
private[firesteel] final class NamedFiles(session: SparkSession, text: String) {
  private val conf = session.sessionState.newHadoopConf()
  private val name = ifValid(session.sessionState.sqlParser.parseMultipartIdentifier(text).toList)
  private val table = name.flatMap(_ => ifValid(session.table(text).queryExecution.analyzed))

  /** They are qualified. Each stands for all that lies below it. */
  def paths: Seq[String] = {
    // Iceberg may reach a store for which Hadoop has no connector.
    val asPath =
      try Some(qualified(new Path(text)))
      catch {
        case _: UnsupportedFileSystemException if text.contains("://") => Some(new Path(text))
        case NonFatal(_) if table.nonEmpty => None
      }
    (asPath ++ location.map(uri => qualified(new Path(uri))) ++ readByTable).map(_.toString).toList.distinct
  }

  /** Whether it has the form of a name, but there is no such table or file. */
  def isUnknown: Boolean = name.nonEmpty && table.isEmpty && Try {
    val path = new Path(text)
    !path.getFileSystem(conf).exists(path)
  }.getOrElse(true)

  /** A partition, or a file of a shallow clone, may lie outside its table's folder. */
  private def readByTable: Seq[Path] = table.toList
    .flatMap(_.collectWithSubqueries {
      case scan: LogicalRelation => Seq(scan.relation).collect { case files: HadoopFsRelation => pathsOf(files) }
      case scan: DataSourceV2Relation => Iceberg.of(scan.table).filter(_.obstacle.isEmpty).map(_.paths).toList
    })
    .flatten
    .flatMap { paths =>
      val all = paths.toSet
      paths.filterNot(path => Iterator.iterate(path.getParent)(_.getParent).takeWhile(_ != null).exists(all))
    }
    .map(path => Try(qualified(path)).getOrElse(path))

  private def pathsOf(files: HadoopFsRelation) =
    files.location.rootPaths ++ files.location.inputFiles.map(file => new Path(new URI(file)))

  /** Where the catalog has it, or had it if it was a managed table that has been dropped. */
  private def location: Option[URI] = {
    val catalog = session.sessionState.catalog
    val identifier = name.collect {
      case List(last) => TableIdentifier(last)
      case List(database, last) => TableIdentifier(last, Some(database))
      case List("spark_catalog", database, last) => TableIdentifier(last, Some(database))
    }
    identifier.flatMap { id =>
      ifValid(catalog.getTableMetadata(id).storage.locationUri).getOrElse(ifValid(catalog.defaultTablePath(id)))
    }
  }

  private def qualified(path: Path) = path.getFileSystem(conf).makeQualified(path)

  private def ifValid[T](lookUp: => T): Option[T] =
    try Some(lookUp)
    catch { case _: AnalysisException => None }
}
