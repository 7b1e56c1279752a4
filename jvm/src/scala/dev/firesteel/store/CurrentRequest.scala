package dev.firesteel.store

/** What belongs to this thread's request for a cached partition.
  *
  * It is a thread-local because Spark's `RDD.iterator` and block manager stand between the code that knows these things
  * and the code that needs them, and pass nothing on.
  */
private[firesteel] object CurrentRequest {
  private final case class State(columns: Array[Int], observer: Option[RequestObserver])

  private val state = ThreadLocal.withInitial[State](() => State(Array.emptyIntArray, None))

  /** The flat columns that the scan will decode, so that no more of a file is checked than those. Empty for all. */
  def columns: Array[Int] = state.get.columns

  def withColumns[T](columns: Array[Int])(request: => T): T = within(state.get.copy(columns = columns))(request)

  def observed[T](observer: RequestObserver)(request: => T): T = {
    val outer = state.get
    observer.during(outer.observer)(within(outer.copy(observer = Some(observer)))(request))
  }

  /** See [[RequestObserver.computed]]. */
  def computed[T](records: Iterator[T]): Iterator[T] = state.get.observer.fold(records)(_.computed(records))

  private def within[T](inner: State)(request: => T): T = {
    val outer = state.get
    state.set(inner)
    try request
    finally state.set(outer)
  }
}
