package dev.firesteel.bench

import scala.collection.AbstractIterator

import org.apache.spark.storage.StorageLevel
import org.apache.spark.{InterruptibleIterator, SparkContext, TaskContext}

/** Re-scans one shape in turn from `OFF_HEAP`, from objects on the heap, and from its ideal reader. */
object LimitBench {
  private val Partitions = 8
  private final val RunRecords = 256

  /** The job is local, so its tasks see this. */
  @volatile private var reader: IdealReaders.Reader = _

  def main(args: Array[String]): Unit = {
    val name = args(0)
    val spark = new SparkContext(Measure.conf)
    val shape = Shape.of(name)
    reader = IdealReaders.of(name)
    val indexes = spark.parallelize(0 until Partitions, Partitions)
    val stored = indexes.flatMap(index => Shape.of(name).partition(index))(shape.tag).persist(StorageLevel.OFF_HEAP)
    val expected = RddBench.scan(stored, name)
    val objects = stored.map(identity)(shape.tag).persist(StorageLevel.MEMORY_ONLY)
    val ideal = indexes.mapPartitions { index =>
      new InterruptibleIterator(TaskContext.get(), rebuilt(Shape.of(name), index.next()))
    }
    val times = Measure.steady(Seq(stored, objects, ideal).map { records => () =>
      require(RddBench.scan(records, name) == expected, "the answer changed")
    })
    require(spark.getRDDStorageInfo.forall(_.numCachedPartitions == Partitions), "the objects do not fit")
    Measure.report(Seq("stored", "objects", "ideal").zip(times): _*)
    spark.stop()
  }

  /** In runs. One at a time, the JIT would leave out the allocation, which it cannot do in a job of many kinds of record. */
  private def rebuilt(shape: Shape[AnyRef], part: Int): Iterator[AnyRef] = new AbstractIterator[AnyRef] {
    private[this] var at = shape.firstOf(part)
    private[this] var left = shape.perPartition
    private[this] var run = Array.emptyObjectArray
    private[this] var taken = 0

    override def hasNext: Boolean = taken < run.length || left > 0

    override def next(): AnyRef = {
      if (taken == run.length) refill(reader)
      taken += 1
      run(taken - 1)
    }

    private def refill(from: IdealReaders.Reader): Unit = {
      val records = new Array[AnyRef](RunRecords.min(left).min(shape.sample.length - at))
      var index = 0
      while (index < records.length) {
        records(index) = from(at + index)
        index += 1
      }
      run = records
      taken = 0
      left -= records.length
      at = (at + records.length) % shape.sample.length
    }
  }
}
