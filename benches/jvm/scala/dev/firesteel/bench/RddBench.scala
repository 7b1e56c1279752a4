package dev.firesteel.bench

import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel

/** Builds and re-scans a cache of one shape. Arguments: the shape, the storage level, and perhaps `objects`. */
object RddBench {
  private val Partitions = 8
  private val WarmUps = 2
  private val Rounds = 3

  def main(args: Array[String]): Unit = {
    val name = args(0)
    val spark = new SparkContext(Measure.conf)
    val shape = Shape.of(name)
    def records =
      spark.parallelize(0 until Partitions, Partitions).flatMap(index => Shape.of(name).partition(index))(shape.tag)
    val expected = scan(records, name)
    val level = StorageLevel.fromString(args(1))

    val (builds, scans) = Seq
      .fill(WarmUps + Rounds) {
        val cached = records.persist(level)
        val build = Measure.seconds(cached.count())
        val again = Measure.seconds(require(scan(cached, name) == expected, "the cache changed the answer"))
        cached.unpersist(blocking = true)
        build -> again
      }
      .drop(WarmUps)
      .unzip

    // Apart from the timed rounds, since a forced collection shrinks the heap and slows what follows.
    val heapBefore = Measure.liveHeap
    val cached = records.persist(level)
    val figures = Seq[(String, Any)](
      "records" -> cached.count(),
      "build" -> Measure.median(builds),
      "scan" -> Measure.median(scans),
      "bytes" -> Measure.cachedBytes(spark),
      "heap" -> (Measure.liveHeap - heapBefore)
    )
    // Read from the cache, so that each record is an object of its own, as it would be in a real job.
    val objects = Some(cached).filter(_ => args.contains("objects")).map { source =>
      val copies = source.map(identity)(shape.tag).persist(StorageLevel.MEMORY_ONLY)
      copies.count()
      source.unpersist(blocking = true)
      Measure.cachedBytes(spark)
      require(spark.getRDDStorageInfo.forall(_.numCachedPartitions == Partitions), "the objects do not fit")
      "objects" -> Measure.median(Seq.fill(WarmUps + Rounds)(Measure.seconds(scan(copies, name))).drop(WarmUps))
    }
    Measure.report(figures ++ objects: _*)
    spark.stop()
  }

  def scan(records: RDD[AnyRef], name: String): Long = records
    .mapPartitions { part =>
      val touch = Shape.of(name).touch
      var sum = 0L
      while (part.hasNext) sum += touch(part.next())
      Iterator(sum)
    }
    .fold(0L)(_ + _)
}
