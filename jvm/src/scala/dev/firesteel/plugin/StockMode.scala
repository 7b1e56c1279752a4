package dev.firesteel.plugin

import dev.firesteel.conf.{Overhead, StockRules}
import dev.firesteel.ffi.NativeLibrary
import dev.firesteel.util.Lack
import org.apache.spark.SparkConf
import org.apache.spark.serializer.{JavaSerializer, KryoSerializer, Serializer}

/** Local mode on a machine where no library loads. Spark's own serializer and stores stay, and only the ledger runs.
  *
  * On a cluster that is an error instead, since every executor must read what the others write.
  */
private[firesteel] object StockMode {

  /** There is no installation in `SparkEnv` to hold them. */
  @volatile var services: Option[DriverServices] = None

  def cause(conf: SparkConf): Option[String] = if (Overhead.isLocal(conf)) NativeLibrary.failure(conf) else None

  def lackOf(cause: String): Lack = Lack("no native library loads", cause)

  /** Spark's default, unless the settings are for Kryo. */
  def serializer(conf: SparkConf): Serializer =
    if (StockRules.hasKryoSettings(conf)) new KryoSerializer(conf) else new JavaSerializer(conf)
}
