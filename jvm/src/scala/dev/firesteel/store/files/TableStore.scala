package dev.firesteel.store.files

import dev.firesteel.util.Foreign
import org.apache.hadoop.conf.Configuration

/** A store that Iceberg reaches through a client of its own, a `FileIO`, and that Hadoop may not reach at all.
  *
  * Such a client shows no version of a file. Iceberg never writes to a path twice, so it needs none.
  */
private[firesteel] object TableStore {
  private val Mark = "t"
  private val ClassKey = "firesteel.io"
  private val Prefix = s"$ClassKey."

  def versionOf(length: Long): String = Mark + Digest.of(length)

  /** No other version has that letter. */
  def isOwn(version: String): Boolean = version.startsWith(Mark)

  /** What a sweep needs to make a client like this one. */
  def settingsOf(client: Foreign): Map[String, String] = {
    val settings = Map.newBuilder[String, String] += ClassKey -> client.className
    client.properties().as[java.util.Map[String, String]].forEach((key, value) => settings += (Prefix + key) -> value)
    settings.result()
  }

  /** The caller closes it. */
  def clientIn(conf: Configuration): Option[Foreign] = Option(conf.get(ClassKey)).map { name =>
    val catalogs = Class.forName("org.apache.iceberg.CatalogUtil", true, Thread.currentThread.getContextClassLoader)
    Foreign.statics(catalogs).loadFileIO(name, conf.getPropsWithPrefix(Prefix), conf)
  }
}
