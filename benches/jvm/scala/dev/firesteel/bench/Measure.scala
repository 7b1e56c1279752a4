package dev.firesteel.bench

import java.lang.management.ManagementFactory

import com.fasterxml.jackson.databind.ObjectMapper
import com.fasterxml.jackson.module.scala.DefaultScalaModule
import org.apache.spark.{SparkConf, SparkContext}

/** Instruments for a job that runs in local mode. */
object Measure {

  /** Registers the record classes wherever Kryo is the serializer. */
  def conf: SparkConf = {
    val conf = new SparkConf
    if (conf.get("spark.serializer", "").endsWith("KryoSerializer")) conf.registerKryoClasses(Shape.classes) else conf
  }

  def seconds(work: => Any): Double = {
    val start = System.nanoTime
    work
    (System.nanoTime - start) / 1e9
  }

  def median(values: Seq[Double]): Double = values.sorted.apply(values.size / 2)

  /** Each job's median of five rounds, after five that warm up. Taking turns, they share any slow spell. */
  def steady(jobs: Seq[() => Any]): Seq[Double] =
    Seq.fill(10)(jobs.map(job => seconds(job()))).drop(5).transpose.map(median)

  def liveHeap: Long = Seq
    .fill(3) {
      System.gc()
      // Other threads may have taken a new region since, so the least is the true figure.
      ManagementFactory.getMemoryMXBean.getHeapMemoryUsage.getUsed
    }
    .min

  /** Spark's cleaner frees the broadcasts of earlier jobs only after a collection, and on its own thread. */
  def settledHeap: Long = {
    System.gc()
    Thread.sleep(500)
    liveHeap
  }

  def gcSeconds: Double = ManagementFactory.getGarbageCollectorMXBeans.stream.mapToLong(_.getCollectionTime).sum / 1e3

  /** Waits until Spark's listeners have heard of every partition of each cached RDD. */
  def cachedBytes(spark: SparkContext): Long = {
    val deadline = System.nanoTime + 30000000000L
    def whole = spark.getRDDStorageInfo.count(info => info.numCachedPartitions == info.numPartitions) ==
      spark.getPersistentRDDs.size
    while (!whole && System.nanoTime < deadline) Thread.sleep(50)
    spark.getRDDStorageInfo.map(info => info.memSize + info.diskSize).sum
  }

  /** The last line of the output, which `./dev` reads. */
  def report(figures: (String, Any)*): Unit =
    println(new ObjectMapper().registerModule(DefaultScalaModule).writeValueAsString(figures.toMap))
}
