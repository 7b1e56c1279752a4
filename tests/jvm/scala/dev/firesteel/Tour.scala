package dev.firesteel

import java.nio.file.{Files, Paths}

import scala.collection.mutable
import scala.reflect.ClassTag
import scala.util.Random

import dev.firesteel.monitor.report.Json
import dev.firesteel.plugin.Installation
import org.apache.spark.sql.SparkSession
import org.apache.spark.storage.StorageLevel._
import org.apache.spark.{SparkContext, SparkEnv}

/** A little of everything, as an application for any cluster with two executors and any JDK.
  *
  * Arguments: a file for the result, and how many MiB of random bytes to cache as well.
  */
object Tour {
  final case class Trip(id: Long, city: String, fares: List[Double], tags: mutable.Map[String, Int], day: java.sql.Date)

  private def trip(id: Long) =
    Trip(id, s"Z\u00fcrich ${id % 9}", List(id / 100.0), mutable.Map("n" -> id.toInt), new java.sql.Date(id * 1000))

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().config("spark.sql.shuffle.partitions", "3").getOrCreate()
    val sc = spark.sparkContext
    PersistedRdds.keep(sc)
    await("two executors")(sc.getExecutorMemoryStatus.size == 3)
    val executors = everywhere(sc)(() => SparkEnv.get.executorId).toSet

    val trips = sc.range(0, 20000, 1, 4).map(trip)
    for (level <- Seq(OFF_HEAP, MEMORY_AND_DISK_SER_2, DISK_ONLY)) {
      val cached = trips.map(identity).persist(level)
      for (_ <- 1 to 2) assert(cached.collect().toSeq == (0L until 20000L).map(trip), level.description)
    }
    val byCity = trips.keyBy(_.city).groupByKey(2).mapValues(_.map(_.id).sum).collect().toMap
    assert(byCity == (0L until 20000L).groupBy(trip(_).city).map { case (city, ids) => city -> ids.sum })

    val table = spark.range(0, 20000, 1, 4).selectExpr("id", "id % 7 as k", "map('a', array(id / 4, null)) as m")
    def answer() = table.where("id > 77").groupBy("k").agg("id" -> "sum").collect().toSet ++ table.collect()
    val uncached = answer()
    table.cache()
    for (_ <- 1 to 2) assert(answer() == uncached)

    val blocks = everywhere(sc)(() => Installation.current.get.usage.blocks)
    if (args(1).toInt > 0) overfill(sc, args(1).toInt)
    val hits = Firesteel.report(spark).totals.get("hits")
    Firesteel.release(spark, "*")
    await("all memory to be freed")(everywhere(sc)(() => Installation.current.get.usage.memoryBytes).forall(_ == 0))
    val peaks = everywhere(sc)(() => peakMebibytes)
    assert(everywhere(sc)(() => SparkEnv.get.executorId).toSet == executors, "an executor was lost")

    val jdks = everywhere(sc)(() => sys.props("java.specification.version").stripPrefix("1.")).toSet
    val seen = Map[String, Any]("blocks" -> blocks.min, "hits" -> hits, "peak" -> peaks.max, "java" -> jdks)
    Files.write(Paths.get(args(0)), Json.mapper.writeValueAsBytes(seen + ("mode" -> sc.deployMode)))
    spark.stop()
  }

  /** Once in blocks that the pool can hold, and once as a single block. */
  private def overfill(sc: SparkContext, mebibytes: Int): Unit = for (partitions <- Seq(16, 1)) {
    val noise = sc.range(0, mebibytes * 16L, 1, partitions).map { seed =>
      val bytes = new Array[Byte](64 << 10)
      new Random(seed).nextBytes(bytes)
      bytes
    }
    def digest() = noise.map(java.util.Arrays.hashCode(_).toLong).fold(0)(_ + _)
    val expected = digest()
    noise.persist(MEMORY_AND_DISK_SER)
    for (_ <- 1 to 2) assert(digest() == expected)
  }

  private def peakMebibytes: Long =
    Files
      .lines(Paths.get("/proc/self/status"))
      .filter(_.startsWith("VmHWM"))
      .findFirst
      .get
      .filter(_.isDigit)
      .toLong >> 10

  private def everywhere[T: ClassTag](sc: SparkContext)(work: () => T) = Executors.each(sc, 2)(work)

  private def await(what: String)(isDone: => Boolean): Unit = {
    val deadline = System.nanoTime + 180e9.toLong
    while (!isDone) {
      assert(System.nanoTime < deadline, s"waited too long for $what")
      Thread.sleep(100)
    }
  }
}
