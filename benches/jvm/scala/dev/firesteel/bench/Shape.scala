package dev.firesteel.bench

import java.nio.file.{Files, Paths}

import scala.reflect.ClassTag

/** A kind of record to measure with.
  *
  * @param perPartition sized so that every shape's jobs take a similar time
  * @param touch reads a record's fields, and gives a number by which answers are compared
  */
final class Shape[T](val perPartition: Int, sampleSize: Int, source: () => Iterator[T], val touch: T => Long)(implicit
    val tag: ClassTag[T]
) {

  /** Distinct records, far more than any codec's window holds. */
  lazy val sample: Array[T] = source().take(sampleSize).toArray

  /** Where in the sample a partition starts. */
  def firstOf(partition: Int): Int = partition * 7919 % sample.length + 1

  /** Replays the sample, so that the time measured is the cache's and not the generator's. */
  def partition(index: Int): Iterator[T] = new Iterator[T] {
    private[this] val records = sample.asInstanceOf[Array[AnyRef]]
    private[this] var at = firstOf(index) - 1
    private[this] var left = perPartition

    override def hasNext: Boolean = left > 0

    override def next(): T = {
      left -= 1
      at = if (at + 1 == records.length) 0 else at + 1
      records(at).asInstanceOf[T]
    }
  }
}

object Shape {
  val all: Map[String, Shape[_]] = Map(
    "clicks" -> generated(500000)(_.click())(click => click.time + click.url.length + click.price.toLong),
    "orders" -> generated(200000)(_.order())(order => order.id + order.lines.head.quantity + order.shipTo.postcode),
    "pairs" -> generated(4000000)(_.numericPair())(pair => pair._1 + (pair._2 * 1000).toLong),
    "words" -> generated(2000000)(_.wordCount())(pair => pair._1.length.toLong + pair._2),
    "features" -> generated(500000)(_.features())(row => row.id + (row.values(7) * 1000).toLong),
    "tpch" -> new Shape[LineItem](500000, 250000, () => lineItems, item => item.order + item.comment.length),
    "readings" -> generated(300000)(_.reading())(row => row.at.getEpochSecond + row.values.size),
    "logs" -> generated(500000)(_.logLine())(line => line.time + line.message.length + line.trace.size),
    "links" -> generated(500000)(_.links())(page => page._1 + page._2.length),
    "random" -> generated(125000, sampleSize = 20000)(_.payload())(bytes => bytes(0).toLong + bytes.length),
    "KryoSerializable" -> visits(new KryoVisit),
    "Externalizable" -> visits(new ExternalVisit),
    "writeObject" -> visits(new HookedVisit)
  )

  /** What a careful Kryo user registers. */
  val classes: Array[Class[_]] = Array(
    classOf[Click],
    classOf[Order],
    classOf[OrderLine],
    classOf[Address],
    classOf[Features],
    classOf[LineItem],
    classOf[Array[Float]],
    Map(1 -> 1).getClass,
    Map(1 -> 1, 2 -> 2).getClass,
    classOf[Reading],
    classOf[LogLine],
    classOf[Point],
    classOf[java.time.Instant]
  ) ++ Seq(3, 4, 5).map(size => (1 to size).map(_ -> 1).toMap.getClass)

  def of(name: String): Shape[AnyRef] = all(name).asInstanceOf[Shape[AnyRef]]

  private def generated[T: ClassTag](perPartition: Int, sampleSize: Int = 250000)(
      make: Generator => T
  )(touch: T => Long) =
    new Shape[T](
      perPartition,
      sampleSize,
      () => Iterator(new Generator(1)).flatMap(from => Iterator.continually(make(from))),
      touch
    )

  private def visits(create: => Visit) =
    generated(500000)(source => create.from(source.click()))(visit => visit.time + visit.url.length)

  private def lineItems: Iterator[LineItem] = {
    val lines = Files.newBufferedReader(Paths.get(sys.env("TPCH_DIR"), "lineitem.tbl"))
    Iterator.continually(lines.readLine()).takeWhile(_ != null).map(LineItem.parse)
  }
}
