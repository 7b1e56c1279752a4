package dev.firesteel.store.gate

import java.util.concurrent.locks.ReentrantLock

import scala.collection.AbstractIterator

import dev.firesteel.store.memory.Unrolling
import dev.firesteel.util.TaskFailure
import org.apache.spark.TaskContext
import org.apache.spark.storage.memory.firesteel.CoreInternals

/** Gives a partition's first reader the records themselves as they are stored, which spares decoding them.
  *
  * That lasts only while each record is frozen, fits in the pool, and nobody else wants the block. Otherwise it *catches up*:
  * the rest of the partition is stored at once, as Spark would have done, and the reader goes on from the block.
  */
private final class WriteThrough(val task: TaskContext, internals: CoreInternals, block: WriteThrough.Block)
    extends AbstractIterator[Any] {
  private[this] var run = Array.emptyObjectArray
  private[this] var taken = 0

  /** The reader may be on another thread than the task's, as a pipe's is. The lock guards the fields below. */
  private[this] val lock = new ReentrantLock
  private[this] val ending = new BeforeTaskEnds(task, internals, () => endTask())
  private[this] val taskFailure = new TaskFailure(task)
  private[this] var unrolling: Unrolling[Any] = _
  private[this] var passed = 0L
  private[this] var failure: Option[Throwable] = None

  /** The records after `run`, once the block needs no more work. */
  @volatile private[this] var rest: Iterator[Any] = _
  @volatile private[this] var isWanted = false
  @volatile private[this] var isAbandoned = false

  override def hasNext: Boolean = {
    if (isWanted) {
      isWanted = false
      step(catchUp())
    }
    taken < run.length || advance()
  }

  override def next(): Any =
    if (taken < run.length || advance() && taken < run.length) {
      val index = taken
      taken = index + 1
      run(index)
    } else rest.next()

  /** Computes the first records, and returns an iterator over all. */
  def begin(partition: => Unrolling[Any]): Iterator[Any] = {
    try
      step {
        unrolling = partition
        writeRun()
      }
    catch {
      // The request itself fails, so the reader cannot overlook it.
      case thrown: Throwable =>
        ending.cancel()
        throw thrown
    }
    if (passed == 0) rest else this
  }

  def isComputing: Boolean = lock.isLocked

  /** Has the block stored soon. On the task's own behalf that is now, unless the block is computing this very request. */
  def hurry(isOwnTask: Boolean): Unit = if (!lock.isHeldByCurrentThread) {
    if (isOwnTask && lock.tryLock())
      try step(catchUp())
      finally lock.unlock()
    else isWanted = true
  }

  private def advance(): Boolean = {
    if (rest == null) step(writeRun())
    taken < run.length || rest.hasNext
  }

  private def writeRun(): Unit = {
    val written = unrolling.writeRun()
    if (unrolling.isPassable) {
      run = written
      taken = 0
      passed += written.length
      if (unrolling.hasEnded) finish {
        block.store(unrolling)
        Iterator.empty
      }
    } else catchUp()
  }

  private def catchUp(): Unit = finish {
    val all = block.storeAndRead(unrolling, mayRecompute = passed == 0)
    if (passed == 0) all else WriteThrough.dropping(passed, all)
  }

  private def finish(records: Iterator[Any]): Unit = {
    rest = records
    ending.cancel()
    block.close()
  }

  /** A reader that stops early must still leave the whole partition cached, or meet its failure. */
  private def endTask(): Unit =
    if (!taskFailure.hasHappened && !task.isInterrupted()) step(finish {
      block.store(unrolling)
      new AbstractIterator[Any] {
        override def hasNext: Boolean = throw WriteThrough.tooLate
        override def next(): Any = throw WriteThrough.tooLate
      }
    })
    else {
      isAbandoned = true
      abandonIfIdle()
    }

  private def step(work: => Unit): Unit = {
    val outerTask = TaskContext.get()
    lock.lock()
    try {
      failure.foreach(throw _)
      if (outerTask ne task) CoreInternals.setTask(task)
      if (rest == null) block.working(work)
    } catch {
      case thrown: Throwable =>
        fail(thrown)
        throw thrown
    } finally {
      if (outerTask ne task) CoreInternals.setTask(outerTask)
      if (rest == null && !isAbandoned) ending.goFirst()
      lock.unlock()
      if (isAbandoned) abandonIfIdle()
    }
  }

  private def abandonIfIdle(): Unit = if (lock.tryLock())
    try if (rest == null) fail(WriteThrough.tooLate)
    finally lock.unlock()

  private def fail(cause: Throwable): Unit = if (failure.isEmpty) {
    failure = Some(cause)
    if (unrolling != null) unrolling.discard()
    block.close()
  }
}

private object WriteThrough {

  /** What the gate does for the block. */
  private[gate] trait Block {

    /** Runs work that counts towards building it. */
    def working(work: => Unit): Unit

    def store(partition: Unrolling[Any]): Unit

    /** Returns all its records. A second computation could give others, or these in another order. */
    def storeAndRead(partition: Unrolling[Any], mayRecompute: Boolean): Iterator[Any]

    def close(): Unit
  }

  private def tooLate = new java.io.IOException("Firesteel: a cached partition was read after its task had ended")

  /** At the first use, which may never come. */
  private def dropping(passed: Long, records: Iterator[Any]): Iterator[Any] = new AbstractIterator[Any] {
    private[this] var left = passed

    override def hasNext: Boolean = {
      while (left > 0) {
        records.next()
        left -= 1
      }
      records.hasNext
    }

    override def next(): Any = if (hasNext) records.next() else Iterator.empty.next()
  }
}
