package dev.firesteel.sql

import java.io.IOException
import java.net.URI
import java.nio.file.{Files, Paths}
import java.util.Base64

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs._
import org.apache.hadoop.fs.permission.FsPermission
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus
import org.apache.hadoop.util.Progressable
import org.apache.parquet.crypto.KeyAccessDeniedException
import org.apache.parquet.crypto.keytools.KmsClient
import org.apache.spark.SparkEnv

/** Local files, as a store that shows only what its scheme's real connector does. It needs a password in its settings.
  *
  * Under `mockdfs` a file has an id, as in HDFS. Under `s3a` its name says what encrypts it. On the host `executors`, the
  * driver's sweep cannot reach it.
  */
final class RemoteFiles extends FileSystem {
  private val raw = new RawLocalFileSystem
  private var uri: URI = _

  override def initialize(name: URI, conf: Configuration): Unit = {
    super.initialize(name, conf)
    setConf(conf)
    raw.initialize(URI.create("file:///"), conf)
    uri = name.resolve("/")
  }

  override def getUri: URI = uri
  override def getWorkingDirectory: Path = new Path(uri)

  override def open(path: Path, bufferBytes: Int): FSDataInputStream = {
    RemoteFiles.onOpen()
    raw.open(local(path), bufferBytes)
  }

  override def listStatus(path: Path): Array[FileStatus] =
    raw.listStatus(local(path)).map(child => getFileStatus(new Path(child.getPath.toUri.getPath)))

  override def getFileStatus(path: Path): FileStatus = {
    val plain = raw.getFileStatus(local(path))
    val status =
      if (uri.getScheme != "mockdfs")
        new FileStatus(plain.getLen, plain.isDirectory, 1, 1 << 20, plain.getModificationTime, path)
      else {
        val id = Files.getAttribute(Paths.get(path.toUri.getPath), "unix:ino").asInstanceOf[Long]
        val builder = new HdfsFileStatus.Builder().isdir(plain.isDirectory).length(plain.getLen)
        builder.mtime(plain.getModificationTime).fileId(id).build().asInstanceOf[FileStatus]
      }
    status.setPath(makeQualified(path))
    status
  }

  override def getXAttr(path: Path, name: String): Array[Byte] = path.getName.takeWhile(_ != '.') match {
    case _ if name != "header.x-amz-server-side-encryption" => null
    case "silent" => throw new UnsupportedOperationException
    case "kms" => "aws:kms".getBytes
    case "dsse" => "aws:kms:dsse".getBytes
    case "managed" => "AES256".getBytes
    case _ => null
  }

  override def setWorkingDirectory(path: Path): Unit = refuse()
  override def append(path: Path, bufferBytes: Int, progress: Progressable): FSDataOutputStream = refuse()
  override def rename(from: Path, to: Path): Boolean = refuse()
  override def delete(path: Path, isRecursive: Boolean): Boolean = refuse()
  override def mkdirs(path: Path, permission: FsPermission): Boolean = refuse()

  override def create(
      path: Path,
      permission: FsPermission,
      overwrites: Boolean,
      bufferBytes: Int,
      replicas: Short,
      blockBytes: Long,
      progress: Progressable
  ): FSDataOutputStream = refuse()

  private def refuse() = throw new IOException("Permission denied")

  private def local(path: Path) = {
    val isDriversSweep =
      Thread.currentThread.getName.startsWith("firesteel-sweep") && SparkEnv.get.executorId == "driver"
    if (getConf.get("fs.remote.password") == null || uri.getHost == "executors" && isDriversSweep) refuse()
    new Path(path.toUri.getPath)
  }
}

object RemoteFiles {
  val Password = "open sesame"

  @volatile var onOpen: () => Unit = (() => ())

  val connectors: Seq[(String, String)] = Seq("mockdfs", "s3a", "abfss", "gs", "opaque").flatMap { scheme =>
    Seq(s"fs.$scheme.impl" -> classOf[RemoteFiles].getName, s"fs.$scheme.impl.disable.cache" -> "true")
  }

  val settings: Seq[(String, String)] = connectors :+ ("fs.remote.password" -> Password)
}

/** A key service that wraps nothing. */
final class PlainKeys extends KmsClient {
  override def initialize(conf: Configuration, id: String, url: String, token: String): Unit = ()
  override def wrapKey(key: Array[Byte], master: String): String = Base64.getEncoder.encodeToString(key)

  override def unwrapKey(wrapped: String, master: String): Array[Byte] =
    if (PlainKeys.revoked(master)) throw new KeyAccessDeniedException(master) else Base64.getDecoder.decode(wrapped)
}

object PlainKeys {
  @volatile var revoked: Set[String] = Set.empty

  val settings: Map[String, String] = Map(
    "parquet.crypto.factory.class" -> "org.apache.parquet.crypto.keytools.PropertiesDrivenCryptoFactory",
    "parquet.encryption.kms.client.class" -> classOf[PlainKeys].getName,
    "parquet.encryption.double.wrapping" -> "false",
    "parquet.encryption.footer.key" -> "one",
    "parquet.encryption.column.keys" -> "two:label"
  )
}
