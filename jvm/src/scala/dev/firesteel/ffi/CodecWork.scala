package dev.firesteel.ffi

/** What one thread has done in the native codecs, for whoever accounts for it. */
private[firesteel] final class CodecWork {
  var encodeNanos: Long = 0
  var decodeNanos: Long = 0

  /** Of the last cached block that the thread finished, before encoding. */
  var blockRawBytes: Long = 0
}

private[firesteel] object CodecWork {

  /** Spark opens the streams that encode and decode, so no argument can lead from a request's meter to them. */
  private val ofThread = ThreadLocal.withInitial[CodecWork](() => new CodecWork)

  def current: CodecWork = ofThread.get

  def decoding[T](call: => T): T = {
    val start = System.nanoTime
    try call
    finally current.decodeNanos += System.nanoTime - start
  }
}
