package dev.firesteel.store.disk

import java.io.IOException
import java.nio.ByteBuffer
import java.nio.channels.{ClosedChannelException, WritableByteChannel}

import org.apache.spark.storage.BlockId

/** `untouched` says that none of the block's records was taken. */
private[store] final class DiskRefusedException(val id: BlockId, val untouched: Boolean, why: String)
    extends IOException(s"Firesteel: block $id cannot be written to disk: $why")

/** Tells a failure of the disk from one of the computation that feeds it. */
private final class DiskWrite(id: BlockId, space: DiskSpace, isExempt: => Boolean) {
  private var begun = false
  private var finished = false
  private var refusal: Option[IOException] = None

  def run(file: WritableByteChannel, write: WritableByteChannel => Unit): Unit = {
    begun = true
    write(new WritableByteChannel {
      override def isOpen: Boolean = file.isOpen
      override def close(): Unit = onDisk(file.close())

      override def write(bytes: ByteBuffer): Int = {
        val count = bytes.remaining
        keepingRefusal(if (isExempt) space.force(id, count.toLong) else space.take(id, count.toLong))
        onDisk(while (bytes.hasRemaining) file.write(bytes))
        count
      }
    })
    refusal.foreach(throw _)
    finished = true
  }

  def explain(failure: Throwable): Throwable = {
    failure match {
      case cause: IOException if refusal.isEmpty && (!begun || finished) && isDiskFault(cause) =>
        space.failed(cause)
        refusal = Some(cause)
      case _ =>
    }
    refusal.fold(failure)(cause => new DiskRefusedException(id, !begun, cause.toString).initCause(cause))
  }

  private def onDisk(work: => Unit): Unit = keepingRefusal {
    try work
    catch {
      case cause: IOException if isDiskFault(cause) =>
        space.failed(cause)
        throw cause
    }
  }

  private def keepingRefusal(work: => Unit): Unit =
    try work
    catch {
      case cause: IOException if isDiskFault(cause) =>
        refusal = refusal.orElse(Some(cause))
        throw cause
    }

  // Killing a task closes its channel.
  private def isDiskFault(cause: IOException) = !cause.isInstanceOf[ClosedChannelException]
}
