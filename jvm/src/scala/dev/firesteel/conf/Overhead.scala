package dev.firesteel.conf

import org.apache.spark.network.util.JavaUtils
import org.apache.spark.{SPARK_VERSION, SparkConf}

/** What an executor's container has beyond its heap, as Spark sizes it. */
private[firesteel] object Overhead {
  val Key = "spark.executor.memoryOverhead"
  val Least: Long = 384L << 20

  /** In local mode the driver is the executor. */
  def of(conf: SparkConf): Long = {
    val ofDriver = if (isLocal(conf)) conf.getOption("spark.driver.memoryOverhead") else None
    conf.getOption(Key).orElse(ofDriver).fold(usual(conf))(JavaUtils.byteStringAsMb(_) << 20)
  }

  /** Less the native pool, which a container must have room for there. */
  def spare(conf: SparkConf): Long =
    if (inContainers(conf)) of(conf) - conf.getSizeAsBytes("spark.memory.offHeap.size", "0") else of(conf)

  /** If it is not set. */
  def usual(conf: SparkConf): Long = math.max((heap(conf) * factor(conf)).toLong, least(conf))

  def heap(conf: SparkConf): Long =
    if (isLocal(conf)) Runtime.getRuntime.maxMemory
    else conf.getSizeAsMb("spark.executor.memory", sys.env.getOrElse("SPARK_EXECUTOR_MEMORY", "1g")) << 20

  def master(conf: SparkConf): String = conf.get("spark.master", "")

  def isLocal(conf: SparkConf): Boolean = master(conf) == "local" || master(conf).startsWith("local[")

  def inContainers(conf: SparkConf): Boolean = Seq("yarn", "k8s").exists(master(conf).startsWith)

  private def factor(conf: SparkConf): Double = {
    def ofKubernetes = {
      val isOutsideJvm = conf.getOption("spark.kubernetes.resource.type").exists(Set("python", "r"))
      conf.getDouble("spark.kubernetes.memoryOverheadFactor", if (isOutsideJvm) 0.4 else 0.1)
    }
    conf.getDouble(Key + "Factor", if (master(conf).startsWith("k8s")) ofKubernetes else 0.1)
  }

  /** Spark 3.5 has no setting for it. */
  private def least(conf: SparkConf): Long =
    conf
      .getOption("spark.executor.minMemoryOverhead")
      .filter(_ => !SPARK_VERSION.startsWith("3."))
      .fold(Least)(JavaUtils.byteStringAsMb(_) << 20)
}
