package dev.firesteel.store.files

import scala.util.Try

import dev.firesteel.util.LruMap
import org.apache.hadoop.conf.Configuration
import org.apache.spark.SparkContext
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.util.SerializableConfiguration

/** Hadoop's settings for some scans. */
private[firesteel] final class SharedConf(spark: SparkContext, conf: Configuration) {
  val broadcast: Broadcast[SerializableConfiguration] = spark.broadcast(new SerializableConfiguration(conf))
  val chosen: Map[String, String] = SharedConf.chosenIn(conf)

  private val readers = new LruMap[Any, AnyRef](16)

  /** Something that is made from these settings and `origin`. It is used again unless they have changed meanwhile. */
  def built[T <: AnyRef](origin: Any, isSettled: () => Boolean)(make: => T): T =
    Option(readers.synchronized(readers.get(origin))).map(_.asInstanceOf[T]).getOrElse {
      val made = make
      if (isSettled()) readers.synchronized(readers.put(origin, made))
      made
    }
}

private[firesteel] object SharedConf {
  private val Defaults = Set("core", "hdfs", "hdfs-rbf", "mapred", "yarn").map(_ + "-default.xml")

  def settingsOf(conf: Configuration): Map[String, String] = {
    val all = Map.newBuilder[String, String]
    conf.forEach(entry => all += entry.getKey -> entry.getValue)
    all.result()
  }

  /** Those that are not Hadoop's own defaults, with their variables replaced. */
  def chosenIn(conf: Configuration): Map[String, String] = settingsOf(conf).collect {
    case (key, written) if !Option(conf.getPropertySources(key)).exists(_.exists(Defaults)) =>
      key -> Try(conf.get(key, written)).getOrElse(written)
  }
}
