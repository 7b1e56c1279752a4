package dev.firesteel.monitor.executor

import scala.collection.AbstractIterator

import dev.firesteel.ffi.CodecWork
import dev.firesteel.store.RunIterator
import dev.firesteel.util.TimeSampler

// A timer lasts as long as its task, which may go through thousands of blocks. So it must not hold what it times.

/** Times a cached block's runs of records, and the decoding that a DataFrame's reader does between them. */
private final class ReadTimer {
  private[this] val work = CodecWork.current
  private[this] var total = 0L
  var isUsed: Boolean = false

  work.decodeNanos = 0

  def timing(nextRun: () => Array[AnyRef]): Iterator[Any] = new RunIterator({ () =>
    isUsed = true
    claimDecoding()
    val start = System.nanoTime
    val run = nextRun()
    total += System.nanoTime - start
    work.decodeNanos = 0
    run
  })

  def nanos: Long = {
    claimDecoding()
    total
  }

  // Taken, so that two blocks that are read in step do not both count it.
  private def claimDecoding(): Unit = {
    total += work.decodeNanos
    work.decodeNanos = 0
  }
}

/** Estimates the time that a cache's writer spends between taking one record and asking for the next.
  *
  * The codecs work in rare bursts, which a sample would miss. They time themselves, and samples leave them out.
  */
private final class WriteTimer {
  var nanos: Long = 0

  def timing[T](source: Iterator[T]): Iterator[T] = new AbstractIterator[T] {
    private[this] val work = CodecWork.current
    private[this] val sampler = new TimeSampler
    private[this] var untimed = 0
    private[this] var takenAt = 0L
    private[this] var isTaken = false

    override def hasNext: Boolean = {
      if (isTaken) {
        nanos += sampler.weigh(clock - takenAt)
        isTaken = false
        untimed = sampler.nextGap()
      }
      source.hasNext
    }

    override def next(): T = {
      val record = source.next()
      if (untimed > 0) untimed -= 1
      else {
        isTaken = true
        takenAt = clock
      }
      record
    }

    private def clock = System.nanoTime - work.encodeNanos
  }
}
