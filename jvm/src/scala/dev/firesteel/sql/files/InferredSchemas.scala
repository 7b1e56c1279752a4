package dev.firesteel.sql.files

import java.io.IOException
import java.security.PrivilegedAction
import java.util.{Arrays, Locale}

import scala.util.Try

import dev.firesteel.sql.Owners
import dev.firesteel.store.files.{Digest, FileCacheDriver, FolderPlace, ListedFile, NotKept, Note, SharedConf}
import org.apache.hadoop.fs.FileStatus
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation, PartitioningAwareFileIndex}
import org.apache.spark.sql.types.{DataType, StructType}

/** Keeps the schema that Spark infers for CSV or JSON, so that the same files are not parsed for it again. */
private[firesteel] final class InferredSchemas(session: SparkSession, driver: () => Option[FileCacheDriver]) {
  import InferredSchemas._

  /** What Spark's reader gives for these, when it has no schema. None if Spark should go on by itself. */
  def relationOf(format: String, options: Map[String, String], paths: Seq[String]): Option[HadoopFsRelation] = {
    def load(schema: Option[StructType]) = {
      val reader = session.read.format(format).options(options)
      isLoading.set(true)
      val loaded =
        try schema.fold(reader)(reader.schema).load(paths: _*)
        finally isLoading.set(false)
      Some(loaded.queryExecution.analyzed).collect { case table: LogicalRelation => table.relation }.collect {
        case files: HadoopFsRelation => files
      }
    }
    for {
      place <- FolderPlace.in(session.sessionState.conf.getConfString(_, null))
      cache <- driver() if !isLoading.get && parsesAll(format, options) && Keeping.obstacleIn(session).isEmpty
      // Spark raises the error again, if there is one.
      listed <- Try(load(Some(Placeholder))).getOrElse(None)
      files <- Try(new Files(listed, cache, place)).toOption
      relation <- files.withKeptSchema.orElse {
        val began = System.nanoTime
        val inferred = load(None)
        inferred.foreach(files.keep(_, System.nanoTime - began))
        inferred
      }
    } yield relation
  }

  /** Throws unless this user can read each of them. The note lies with the first. */
  private final class Files(listed: HadoopFsRelation, cache: FileCacheDriver, place: FolderPlace) {
    private val began = System.nanoTime
    private val (format, files) = (SourceFormat.of(listed.fileFormat).get, filesOf(listed))
    require(files.nonEmpty && files.size <= MostFiles)

    private val keeping = Keeping.in(session, place, isWarming = false)
    private val conf = session.sessionState.newHadoopConfWithOptions(listed.options)
    private val originals = forEach(files)(look)
    private val listing =
      Digest.of(files.zip(originals).map { case (file, now) => s"${file.getPath} ${now.version}" }: _*)
    private val key = Digest.of(
      HadoopScan.nameOf(listed),
      ReaderKey.ofFiles(listed, format, Seq(session.sessionState.conf), SharedConf.chosenIn(conf))
    )
    private val first =
      new KeptFile(
        keeping,
        files.head.getPath.toString,
        Right(System.currentTimeMillis),
        originals.head,
        () => look(files.head)
      )

    /** A file that is too young now could change unseen while it is parsed. */
    private lazy val mayBeKept = Try(forEach(originals)(_.prepare(keeping))).isSuccess

    def withKeptSchema: Option[HadoopFsRelation] = {
      val found = first.note(key).filter(_.text.startsWith(listing)).map { note =>
        val schema = DataType.fromJson(note.text.stripPrefix(listing)).asInstanceOf[StructType]
        val source = cache.planned(HadoopScan.nameOf(listed), format.name, None, Owners.of(session))
        cache.sources.saved(source, note.readNanos - (System.nanoTime - began))
        listed.copy(dataSchema = schema)(session)
      }
      if (found.isEmpty) mayBeKept
      found
    }

    def keep(inferred: HadoopFsRelation, readNanos: Long): Unit = {
      // That was the files' first read, so the first query keeps its columns.
      val read = files.map(file => new ListedFile(file.getLen, file.getModificationTime, file.getPath.toString))
      cache.survey(place, HadoopScan.nameOf(listed), read, isRead = true)
      HadoopScan.introduce(listed, cache)
      def isUnchanged = filesOf(inferred).map(_.getPath) == files.map(_.getPath) &&
        Try(forEach(files)(look(_).version)).toOption.contains(originals.map(_.version))
      try if (mayBeKept && isUnchanged) first.keep(key, Note(listing + inferred.dataSchema.json, readNanos))
      catch { case _: NotKept | _: IOException => } // The scan's row in the report gives the cause.
    }

    private def look(file: FileStatus) = Original.inHadoop(file.getPath, Some(file.getLen), conf, _.getFileSystem(conf))
  }
}

private[firesteel] object InferredSchemas {

  /** The driver looks at each of them. */
  private final val MostFiles = 10000

  /** With any schema, Spark lists the files and parses none. */
  private val Placeholder = new StructType().add("firesteel placeholder", "string")

  private val isLoading = ThreadLocal.withInitial[Boolean](() => false)

  /** A sample depends on how the files are split, and a file that is ignored may be readable next time. */
  private def parsesAll(format: String, written: Map[String, String]) = {
    val options = CaseInsensitiveMap(written)
    val isInferred = format.toLowerCase(Locale.ROOT) match {
      case "csv" => options.get("inferSchema").exists("true".equalsIgnoreCase)
      case other => other == "json"
    }
    def hidesFailures =
      Try(new FileSourceOptions(options)).toOption.forall(own => own.ignoreCorruptFiles || own.ignoreMissingFiles)
    isInferred && !Seq("samplingRatio", "singleVariantColumn").exists(options.contains) && !hidesFailures
  }

  private def filesOf(relation: HadoopFsRelation): Vector[FileStatus] =
    relation.location.asInstanceOf[PartitioningAwareFileIndex].allFiles().toVector

  /** Several at once, as this thread's user. */
  private def forEach[A, B](items: Vector[A])(work: A => B): Vector[B] = {
    val user = UserGroupInformation.getCurrentUser
    val results = Arrays.stream(items.indices.toArray).parallel.mapToObj[Any] { at =>
      val action: PrivilegedAction[B] = () => work(items(at))
      user.doAs(action)
    }
    results.toArray.toVector.asInstanceOf[Vector[B]]
  }
}
