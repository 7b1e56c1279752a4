package dev.firesteel.monitor.executor

import dev.firesteel.format.{ByteReader, ByteWriter}
import dev.firesteel.lifecycle.ReaderId

/** One request of a task for a cached partition.
  *
  * @param isDelivered whether it was served, and did not fail
  * @param isProbe whether it only made sure that a table's partition is cached, as an adaptive query does before its scan
  * @param buildNanos of a miss that was stored, all but the filling of other caches on the way
  * @param writeNanos the part of `buildNanos` that went into storing it
  */
private[firesteel] final case class BlockRequestMetrics(
    rdd: Int,
    partition: Int,
    isMiss: Boolean,
    isDelivered: Boolean,
    isProbe: Boolean,
    readNanos: Long,
    buildNanos: Long,
    writeNanos: Long,
    rawBytes: Long
)

/** `cause` is the RDD that took the room, if it was one. */
private[firesteel] final case class Eviction(victim: Int, cause: Option[Int])

/** What an executor tells the driver at the end of a task. */
private[firesteel] final case class TaskCacheMetrics(
    reader: ReaderId,
    priority: Option[Int],
    requests: Seq[BlockRequestMetrics],
    evictions: Seq[Eviction],
    fallbacks: Map[String, Long]
) {
  def toBytes: Array[Byte] = {
    val out = new ByteWriter(64)
    def flag(set: Boolean): Unit = out.byte(if (set) 1 else 0)
    def each[T](items: Iterable[T])(write: T => Unit): Unit = {
      out.count(items.size)
      items.foreach(write)
    }
    flag(reader.isQuery)
    out.signed(reader.id)
    each(priority.toList)(value => out.signed(value.toLong))
    each(requests) { request =>
      import request._
      Seq(rdd, partition).foreach(out.count)
      Seq(isMiss, isDelivered, isProbe).foreach(flag)
      Seq(readNanos, buildNanos, writeNanos, rawBytes).foreach(out.signed)
    }
    each(evictions) { eviction =>
      out.count(eviction.victim)
      each(eviction.cause.toList)(out.count)
    }
    each(fallbacks) { case (name, count) =>
      out.text(name)
      out.unsigned(count)
    }
    out.toArray
  }
}

private[firesteel] object TaskCacheMetrics {
  def parse(bytes: Array[Byte]): TaskCacheMetrics = {
    val in = new ByteReader(bytes)
    def flag() = in.byte() != 0
    def each[T](read: => T) = List.fill(in.count())(read)
    TaskCacheMetrics(
      ReaderId(flag(), in.signed()),
      each(in.signed().toInt).headOption,
      each(
        BlockRequestMetrics(
          in.count(),
          in.count(),
          flag(),
          flag(),
          flag(),
          in.signed(),
          in.signed(),
          in.signed(),
          in.signed()
        )
      ),
      each(Eviction(in.count(), each(in.count()).headOption)),
      each(in.text() -> in.unsigned()).toMap
    )
  }
}
