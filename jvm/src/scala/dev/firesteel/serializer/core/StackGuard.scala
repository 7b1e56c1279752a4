package dev.firesteel.serializer.core

import java.io.IOException
import java.util.concurrent.{CompletableFuture, CompletionException, Executors}

import dev.firesteel.ffi.Jdk
import org.apache.commons.lang3.exception.ExceptionUtils

/** Watches one stream's use of the stack.
  *
  * A record stays on its caller's thread for as long as that has stack, so hooks find their locks and their task. One
  * that would overflow it, as it would under Java or Kryo, is abandoned and done again from its start on a large stack.
  */
private[firesteel] final class StackGuard {
  import StackGuard._

  /** Up to this depth the record is known to have room. */
  private[this] var checked = 0

  def reach(depth: Int): Unit =
    if (depth >= MaxDepth) throw new FinalFailure(tooDeep)
    else if (depth > checked) {
      // An overflow here is harmless. In a hook it could spoil a lock, or a class that is being initialised.
      useStack(ProbeFrames, 1, 2, 3, 4, 5, 6, 7)
      checked = depth + LevelsPerProbe
    }

  def endRecord(): Unit = checked = 0
}

private[firesteel] object StackGuard {
  final val MaxDepth = 100000
  private final val UsualDepth = 200

  // About 64 KiB, for these levels and whatever their hooks call.
  private final val ProbeFrames = 640
  private final val LevelsPerProbe = 16

  // Only addresses are reserved: pages are touched as the recursion reaches them.
  private final val StackBytes = MaxDepth * 4096L

  private lazy val threads = Executors.newCachedThreadPool { (work: Runnable) =>
    val thread = new Thread(null, work, "firesteel-deep-object", StackBytes)
    thread.setDaemon(true)
    thread.setContextClassLoader(null)
    thread
  }

  def isUsual(depth: Int): Boolean = depth < UsualDepth

  def isOutOfStack(failure: Throwable): Boolean = ExceptionUtils.indexOfType(failure, classOf[StackOverflowError]) >= 0

  /** The work sees the caller's class loader and thread-locals, its `TaskContext` among them. */
  def onLargeStack[T](work: => T): T = {
    val caller = Thread.currentThread
    def run(): T = {
      Thread.currentThread.setContextClassLoader(caller.getContextClassLoader)
      Jdk.useThreadLocalsOf(caller)
      try work
      finally {
        Jdk.useThreadLocalsOf(null)
        Thread.currentThread.setContextClassLoader(null)
      }
    }
    // `join` ignores interrupts, which keeps two threads from ever using the stream or those thread-locals at once.
    try CompletableFuture.supplyAsync[T](() => run(), threads).join()
    catch { case failure: CompletionException => throw failure.getCause }
  }

  private def tooDeep = new IOException(s"objects nest deeper than Firesteel's limit of $MaxDepth levels")

  /** The arguments outlive the call, so a frame is about as large when compiled as when interpreted. */
  private def useStack(frames: Int, a: Long, b: Long, c: Long, d: Long, e: Long, f: Long, g: Long): Long =
    if (frames == 0) a else (((useStack(frames - 1, b, c, d, e, f, g, a + 1) ^ a) * b ^ c) * d ^ e) * f ^ g
}
