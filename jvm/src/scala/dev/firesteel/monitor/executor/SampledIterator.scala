package dev.firesteel.monitor.executor

import java.util.concurrent.ThreadLocalRandom

import scala.collection.AbstractIterator

import dev.firesteel.ffi.CodecWork

/** Times a random sample of an iterator's records, since reading the clock costs as much as a record.
  *
  * The codecs work in rare bursts, which a sample would miss. They time themselves, and samples leave them out.
  */
private abstract class SampledIterator[T](source: Iterator[T]) extends AbstractIterator[T] {
  import SampledIterator._

  private[this] var skips = 0
  private[this] var weight = 1
  private[this] var records = 0L
  private[this] var estimate = 0L

  protected def timedHasNext(): Boolean
  protected def timedNext(): T

  final override def hasNext: Boolean = if (skips > 0) source.hasNext else timedHasNext()

  final override def next(): T =
    if (skips == 0) timedNext()
    else {
      skips -= 1
      source.next()
    }

  protected final def sampledNanos: Long = estimate

  protected final def add(nanos: Long): Unit = {
    val net = math.max(nanos - ClockNanos, 0)
    estimate += net + math.min(net, LongestTypical) * (weight - 1)
  }

  /** The first records are all timed, and later ones more and more rarely. */
  protected final def endSample(): Unit = {
    records += weight
    skips = ThreadLocalRandom.current.nextInt(math.min(records / 8, LongestGap).toInt + 1)
    weight = skips + 1
  }
}

private object SampledIterator {
  private val LongestGap = 256L

  /** Anything longer is taken for a pause, which says nothing of the records that were skipped. */
  private val LongestTypical = 200000L

  private val ClockNanos = Iterator.fill(200)(-System.nanoTime + System.nanoTime).min
}

/** Estimates the time that a cached block takes to give its records. */
private final class ReadTimer[T](source: Iterator[T]) extends SampledIterator[T](source) {
  private[this] val work = CodecWork.current
  private[this] var decoding = 0L
  var isUsed: Boolean = false

  work.decodeNanos = 0

  def nanos: Long = {
    claimDecoding()
    sampledNanos + decoding
  }

  override protected def timedHasNext(): Boolean = timed(source.hasNext)

  override protected def timedNext(): T = {
    val record = timed(source.next())
    endSample()
    record
  }

  private def timed[R](call: => R): R = {
    isUsed = true
    claimDecoding()
    val start = System.nanoTime
    val result = call
    add(System.nanoTime - start - work.decodeNanos)
    result
  }

  // Taken, so that two blocks that are read in step do not both count it.
  private def claimDecoding(): Unit = {
    decoding += work.decodeNanos
    work.decodeNanos = 0
  }
}

/** Estimates the time that a cache's writer spends between taking one record and asking for the next. */
private final class WriteTimer[T](source: Iterator[T]) extends SampledIterator[T](source) {
  private[this] val work = CodecWork.current
  private[this] var takenAt = 0L
  private[this] var isTaken = false

  def nanos: Long = sampledNanos

  override protected def timedHasNext(): Boolean = {
    if (isTaken) {
      add(clock - takenAt)
      isTaken = false
      endSample()
    }
    source.hasNext
  }

  override protected def timedNext(): T = {
    val record = source.next()
    isTaken = true
    takenAt = clock
    record
  }

  private def clock = System.nanoTime - work.encodeNanos
}
