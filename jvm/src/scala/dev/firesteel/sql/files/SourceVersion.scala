package dev.firesteel.sql.files

import java.nio.file.attribute.FileTime
import java.nio.file.{Files, Paths}

import scala.util.control.NonFatal

import dev.firesteel.store.files.{Digest, NotKept}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{EtagSource, FileStatus, FileSystem}
import org.apache.spark.sql.execution.datasources.PartitionedFile

/** A source file as it is now, which Spark's listing may no longer show.
  *
  * @param changed when the kernel last saw a local file change, which no program can set back
  */
private[files] final case class SourceVersion(id: String, modified: Long, changed: Long) {

  /** Until then, another change could leave its times as they are. */
  def provenFrom(minAgeMillis: Long): Long = math.max(modified + minAgeMillis, changed + SourceVersion.ClockTickMillis)
}

private[files] object SourceVersion {
  private val ClockTickMillis = 20

  /** Throws `NotKept` unless this user can read the file, and it has the length that the query was planned for. */
  def of(split: PartitionedFile, conf: Configuration): SourceVersion =
    try {
      val system = split.toPath.getFileSystem(conf)
      val status = system.getFileStatus(split.toPath)
      // Hadoop calls every object in S3 encrypted, so for those the settings decide.
      if (status.isEncrypted && !system.getClass.getName.endsWith("S3AFileSystem")) throw NotKept.Encrypted
      if (status.getLen != split.fileSize || !endsAsStated(system, status)) throw NotKept.Young
      val (changed, mark) = status match {
        case tagged: EtagSource => (0L, String.valueOf(tagged.getEtag))
        case _ if system.getUri.getScheme == "file" =>
          val attributes = Files.readAttributes(Paths.get(split.toPath.toUri.getPath), "unix:ctime,ino")
          (
            attributes.get("ctime").asInstanceOf[FileTime].toMillis,
            s"${attributes.get("ctime")} ${attributes.get("ino")}"
          )
        case _ => (0L, "")
      }
      SourceVersion(Digest.of(status.getLen, status.getModificationTime, mark), status.getModificationTime, changed)
    } catch {
      case reason: NotKept => throw reason
      case NonFatal(_) => throw NotKept.Unreadable
    }

  /** Only a read proves the right to read. It also finds a file that is still open and growing. */
  private def endsAsStated(system: FileSystem, status: FileStatus) = {
    val in = system.openFile(status.getPath).withFileStatus(status).build().get()
    try {
      if (status.getLen > 0) in.seek(status.getLen - 1)
      (status.getLen == 0 || in.read() >= 0) && in.read() < 0
    } finally in.close()
  }
}
