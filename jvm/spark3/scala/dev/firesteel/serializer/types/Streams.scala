package dev.firesteel.serializer.types

/** Scala's `Stream`, which 2.13 deprecates. */
private[serializer] object Streams {
  type Cell = Stream[AnyRef]

  def empty: Cell = Stream.empty

  def evaluated(head: AnyRef, tail: Cell): Cell = {
    val cell = Stream.cons(head, tail)
    cell.tail
    cell
  }
}
