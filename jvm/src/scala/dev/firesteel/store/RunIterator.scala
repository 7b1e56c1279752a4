package dev.firesteel.store

import scala.collection.AbstractIterator

/** Hands out records that come a few hundred at a time, so that whoever wraps them can act once for each run.
  *
  * @param nextRun gives a run that is not empty, or null at the end and from then on
  */
private[firesteel] final class RunIterator(val nextRun: () => Array[AnyRef]) extends AbstractIterator[Any] {
  private[this] var run = Array.emptyObjectArray
  private[this] var taken = 0

  override def hasNext: Boolean = taken < run.length || advance()

  override def next(): Any = {
    if (!hasNext) throw new NoSuchElementException("End of block")
    val index = taken
    taken = index + 1
    run(index)
  }

  private def advance(): Boolean = {
    val next = nextRun()
    run = if (next == null) Array.emptyObjectArray else next
    taken = 0
    next != null
  }
}

private[firesteel] object RunIterator {

  /** Of an iterator that nobody has used yet. Any other kind gives its records one by one. */
  def runsOf(records: Iterator[Any]): () => Array[AnyRef] = records match {
    case runs: RunIterator => runs.nextRun
    case _ => () => if (records.hasNext) Array(records.next().asInstanceOf[AnyRef]) else null
  }
}
