package dev.firesteel.plugin

import dev.firesteel.conf.{Settings, StockRules}
import org.apache.spark.SparkConf
import org.apache.spark.serializer.{JavaSerializer, KryoSerializer}

/** Edits the driver's live configuration, which executors later fetch. */
private[firesteel] object DriverSetup {
  private val SerializerKey = "spark.serializer"
  private val CacheSerializerKey = "spark.sql.cache.serializer"

  // By name, since the public classes are built on this package.
  val Plugin: String = "dev.firesteel.FiresteelPlugin"
  val Serializer: String = "dev.firesteel.FiresteelSerializer"
  // By name, since an application may have no Spark SQL to load them with.
  private val CacheSerializer = "dev.firesteel.sql.plan.FiresteelCacheSerializer"
  private val Extensions = "dev.firesteel.plugin.SqlExtensions"

  private val Rapids = "com.nvidia.spark.SQLPlugin"

  // Spark builds the serializer and the plugin apart. Both prepare one configuration, but only the first sees the user's own.
  private val prepared = new java.util.WeakHashMap[SparkConf, Either[String, PoolPlan]]

  /** Left gives the cause of [[StockMode]]. */
  def prepare(conf: SparkConf): Either[String, PoolPlan] = synchronized {
    prepared.computeIfAbsent(conf, edit(_))
  }

  def otherCacheSerializer(conf: SparkConf): Option[String] =
    conf.getOption(CacheSerializerKey).map(_.trim).filterNot(_.startsWith("dev.firesteel."))

  private def edit(conf: SparkConf): Either[String, PoolPlan] = {
    Settings.validate(conf)
    prepend(conf, "spark.plugins", Plugin)
    prepend(conf, "spark.sql.extensions", Extensions)
    val outcome = StockMode.cause(conf).toLeft(goNative(conf))
    // Executors build their serializer before --jars arrive. The plugin replaces it before any task.
    if (conf.get(SerializerKey, "").trim == Serializer) {
      conf.set(SerializerKey, if (outcome.isRight) standIn(conf) else StockMode.serializer(conf).getClass.getName)
      conf.set(StockRules.StandInKey, "true")
    }
    outcome
  }

  private def goNative(conf: SparkConf): PoolPlan = {
    val pool = if (Settings.Dgx(conf)) DgxProfile(conf, Host.This) else PoolPlan(conf, Host.This)
    if (Settings.Dgx(conf)) conf.set(PoolPlan.EnabledKey, (pool.bytes > 0).toString)
    // Spark sizes its off-heap storage pool from this even while off-heap execution is disabled.
    conf.set(PoolPlan.SizeKey, pool.bytes.toString)
    if (Settings.DataFrames(conf) && otherCacheSerializer(conf).isEmpty) conf.set(CacheSerializerKey, CacheSerializer)
    pool
  }

  /** The name that Spark and other libraries find in the configuration.
    *
    * Kryo's satisfies Hudi, and push-based shuffle, which needs records that can be reordered. RAPIDS refuses that name
    * unless its registrator is set, which only Kryo needs.
    */
  private def standIn(conf: SparkConf): String = {
    val needsJava = conf.get("spark.plugins").contains(Rapids) && !conf.contains("spark.kryo.registrator")
    (if (needsJava) classOf[JavaSerializer] else classOf[KryoSerializer]).getName
  }

  private def prepend(conf: SparkConf, key: String, cls: String): Unit = {
    val others = conf.get(key, "").split(",").map(_.trim).filter(name => name.nonEmpty && name != cls)
    conf.set(key, (cls +: others).mkString(","))
  }
}
