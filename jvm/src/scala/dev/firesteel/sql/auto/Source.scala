package dev.firesteel.sql.auto

import java.security.PrivilegedAction
import java.util.Locale

import dev.firesteel.sql.files.{Delta, Iceberg, ReaderKey, SourceFormat}
import dev.firesteel.store.files.{Digest, NotKept, SourceFile}
import dev.firesteel.util.Foreign
import org.apache.hadoop.fs.{FileStatus, Path}
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/** A leaf of a plan whose rows can change. */
private[auto] sealed trait Source {

  /** Where a write would change it. */
  def roots: Seq[Path]

  /** The same for as long as a new query on it would get the same rows. Throws `NotKept` if that cannot be told. */
  def version(): String
}

private[auto] object Source {

  /** Each is looked at whenever the result is used. */
  private final val MostFiles = 10000

  /** A user's cache. Spark makes a new RDD whenever it fills one anew. */
  final class Cache(relation: InMemoryRelation) extends Source {
    override def roots: Seq[Path] = Nil
    override def version(): String = SqlInternals.rddOf(relation.cacheBuilder).fold("empty")(_.id.toString)
  }

  final class Files(relation: HadoopFsRelation) extends Source {
    override def roots: Seq[Path] = relation.location.rootPaths

    override def version(): String = {
      val ofFiles = relation.location match {
        case delta if Delta.isTable(delta) => Delta.versionOf(delta)
        case table: CatalogFileIndex =>
          val anew = new CatalogFileIndex(relation.sparkSession, table.table, table.sizeInBytes)
          // Such a table lists a partition again once Spark has dropped its listing.
          Digest.of(asListed(table), asListed(anew))
        case index => asListed(index)
      }
      // A table may have been defined by another session, whose settings its reader then gets.
      Digest.of(ofFiles, ReaderKey.ofSettingsIn(relation.sparkSession.sessionState.conf))
    }

    /** The files that a query would read, and what each of them is now. */
    private def asListed(index: FileIndex): String = {
      val files = index.listFiles(Nil, Nil).flatMap(part => part.files.map(part.values -> _.fileStatus))
      if (files.size > MostFiles) throw NotKept(s"it reads over $MostFiles files")
      val conf = relation.sparkSession.sessionState.newHadoopConfWithOptions(relation.options)
      val user = UserGroupInformation.getCurrentUser
      def described(listed: FileStatus) = {
        val lookUp: PrivilegedAction[SourceFile] = () => SourceFile.at(listed.getPath, _.getFileSystem(conf))
        val now = user.doAs(lookUp)
        if (System.currentTimeMillis < now.provenFrom(0)) throw NotKept.Young
        // A local file's own version covers who may read it.
        val access =
          if (now.local.nonEmpty) Nil else Seq(now.status.getOwner, now.status.getGroup, now.status.getPermission)
        s"${listed.getPath} ${listed.getLen} ${listed.getModificationTime} ${now.version} $access"
      }
      val texts = java.util.Arrays.stream(files.toArray).parallel.map[String] { case (values, file) =>
        s"$values ${described(file)}"
      }
      Digest.of(texts.toArray.map(_.toString).sorted.toSeq: _*)
    }
  }

  final class Snapshots(table: Iceberg, options: CaseInsensitiveStringMap) extends Source {
    override def roots: Seq[Path] = Seq(table.root)
    override def version(): String = table.versionFor(options)
  }

  /** Why the rows of these files cannot be kept, if that is so. */
  def obstacleIn(relation: HadoopFsRelation): Option[String] = {
    val (index, options) = (relation.location, new FileSourceOptions(relation.options))
    def option(name: String) = relation.options.collectFirst {
      case (key, value) if key.equalsIgnoreCase(name) => value
    }
    val corrupt = option("columnNameOfCorruptRecord").getOrElse(SQLConf.get.columnNameOfCorruptRecord)
    val isKnown = Seq(classOf[InMemoryFileIndex], classOf[CatalogFileIndex]).contains(index.getClass) ||
      Delta.isTable(index) && Foreign(index).partitionFilters().own == Nil
    if (SourceFormat.of(relation.fileFormat).isEmpty || !isKnown)
      Some(s"it reads ${relation.fileFormat} with no version")
    else if (options.ignoreCorruptFiles || options.ignoreMissingFiles) Some("it ignores corrupt or missing files")
    // Which lines are malformed depends on the columns that a query reads.
    else if (option("mode").exists(_.toUpperCase(Locale.ROOT) == "DROPMALFORMED")) Some("it drops malformed lines")
    else if (relation.dataSchema.fieldNames.contains(corrupt)) Some(s"it reads $corrupt")
    else None
  }
}
