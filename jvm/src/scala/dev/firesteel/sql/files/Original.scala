package dev.firesteel.sql.files

import dev.firesteel.store.files.{NotKept, SourceFile}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path}

/** A source file that this user has just read from. */
private[files] trait Original {

  /** Changes whenever the file does. */
  def version: String

  /** Throws `NotKept` unless a copy of it may be made now. */
  def prepare(keeping: Keeping): Unit
}

private[files] object Original {

  /** Throws unless this user can read it, and it has the length that the query was planned for. */
  def inHadoop(path: Path, length: Option[Long], conf: Configuration, systemOf: Path => FileSystem): Original = {
    val file = SourceFile.at(path, systemOf)
    if (length.exists(_ != file.status.getLen) || !file.endsAsStated) throw NotKept.Young
    new InHadoop(file, conf)
  }

  private final class InHadoop(file: SourceFile, conf: Configuration) extends Original {
    override val version: String = file.version

    override def prepare(keeping: Keeping): Unit = {
      if (!keeping.isDiskEncrypted) Encryption.obstacle(file, conf).foreach(throw _)
      val wait = file.provenFrom(keeping.minAgeMillis) - System.currentTimeMillis
      if (wait > 0 && keeping.isWarming && wait <= keeping.minAgeMillis + 1000) Thread.sleep(wait)
      else if (wait > 0) throw NotKept.Young
      file.local.foreach(_.flush())
    }
  }
}
