package dev.firesteel.bench

import java.nio.file.{Files, Paths}

import org.apache.spark.SparkContext
import org.apache.spark.sql.SparkSession
import org.apache.spark.storage.StorageLevel

/** What having Firesteel on costs, in a new JVM. Argument: `start` for time, or `blocks` for memory. */
object OverheadBench {
  private val Blocks = 10000

  def main(args: Array[String]): Unit = if (args(0) == "start") start() else blocks()

  private def start(): Unit = {
    val context = Measure.seconds(SparkContext.getOrCreate(Measure.conf))
    val spark = SparkContext.getOrCreate()
    val first = Measure.seconds(spark.parallelize(1 to 2, 2).count())
    val lines = spark.textFile(s"${sys.env("TPCH_DIR")}/lineitem.tbl", 4)
    val rdd = Measure.seconds(lines.map(LineItem.parse).groupBy(_.part).mapValues(_.size).values.sum())
    val sql = Measure.seconds {
      SparkSession.builder().getOrCreate().range(0, 5000000, 1, 4).selectExpr("id % 100000").distinct().count()
    }
    Measure.report("context" -> context, "first" -> first, "rdd" -> rdd, "sql" -> sql)
    spark.stop()
  }

  private def blocks(): Unit = {
    val spark = new SparkContext(Measure.conf)
    def cache(partitions: Int) = {
      spark.range(0, partitions.toLong, 1, partitions).persist(StorageLevel.MEMORY_ONLY_SER).count()
      Measure.cachedBytes(spark)
    }
    cache(2)
    val idle = Measure.liveHeap
    val threads = Files.list(Paths.get("/proc/self/task")).count
    val bytes = cache(Blocks)
    val heap = Measure.liveHeap - idle
    Measure.report("idle" -> idle, "threads" -> threads, "heap" -> heap / Blocks, "pool" -> bytes / Blocks)
    spark.stop()
  }
}
