package dev.firesteel.bench

import scala.util.hashing.MurmurHash3

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{Row, SparkSession}
import org.apache.spark.storage.StorageLevel

/** Caches once, then aggregates several times. With no arguments the data is a click log; else a format, a path and options. */
object RddDemo {
  private type Queries[T] = Seq[(String, RDD[T] => Any)]

  private val ClickQueries: Queries[Click] = Seq(
    "events by type" -> (_.map(_.event).countByValue().toSeq.sorted),
    "revenue" -> (_.filter(_.event == "purchase").map(click => math.round(click.price * 100)).fold(0L)(_ + _)),
    "referred visits by country" -> (_.filter(_.referrer.nonEmpty).map(_.country).countByValue().toSeq.sorted),
    "best sellers" -> (_.filter(_.event == "purchase").map(_.item -> 1).reduceByKey(_ + _).map(_.swap).top(5).toSeq),
    "checksum of every field" -> (_.map(_.hashCode.toLong).fold(0L)(_ + _))
  )

  private val RowQueries: Queries[Row] = Seq(
    "rows" -> (_.count()),
    "rows with a null" -> (_.filter(_.anyNull).count()),
    "histogram of the first column" -> (_.map(row => digest(row.get(0)) & 15).countByValue().toSeq.sorted),
    "checksum of every field" -> (_.map(digest(_).toLong).fold(0L)(_ + _))
  )

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().config(Measure.conf).getOrCreate()
    args match {
      case Array(format, path, options @ _*) =>
        val pairs = options.map(_.split("=", 2)).map(pair => pair(0) -> pair(1))
        run(spark.read.format(format).options(pairs.toMap).load(path).rdd, RowQueries)
      case _ =>
        val clicks = spark.sparkContext.parallelize(1L to 8L, 8).flatMap { seed =>
          val generator = new Generator(seed)
          Iterator.fill(500000)(generator.click())
        }
        run(clicks, ClickQueries)
    }
    spark.stop()
  }

  private def run[T](records: RDD[T], queries: Queries[T]): Unit = {
    val gcBefore = Measure.gcSeconds
    var count = 0L
    val build = step("building the cache") { count = records.persist(StorageLevel.MEMORY_AND_DISK_SER).count() }
    val answers = Vector.newBuilder[String]
    val scans = queries.map { case (name, query) => step(name)(answers += query(records).toString) }
    val gc = Measure.gcSeconds - gcBefore
    Measure.report(
      "records" -> count,
      "answers" -> answers.result(),
      "build" -> build,
      "scan" -> scans.sum,
      "bytes" -> Measure.cachedBytes(records.sparkContext),
      "heap" -> Measure.liveHeap,
      "gc" -> gc
    )
  }

  private def step(name: String)(work: => Any): Double = {
    val seconds = Measure.seconds(work)
    println(f"  $name%-32s $seconds%6.2f s")
    seconds
  }

  /** Unlike `hashCode`, the same for equal byte arrays. */
  private def digest(value: Any): Int = value match {
    case row: Row => digest(row.toSeq)
    case bytes: Array[Byte] => MurmurHash3.bytesHash(bytes)
    case map: collection.Map[_, _] => map.iterator.map(entry => digest(Seq[Any](entry._1, entry._2))).sum
    case items: Iterable[_] => items.foldLeft(17)((hash, item) => MurmurHash3.mix(hash, digest(item)))
    case other => other.##
  }
}
