package dev.firesteel.store.memory

import java.io.InputStream
import java.nio.ByteBuffer
import java.nio.channels.WritableByteChannel

import org.apache.spark.util.io.firesteel.OpenFileRegion

/** Lets netty send a stream to a channel that may take only part of each piece. */
private[store] final class StreamFileRegion(in: InputStream, length: Long) extends OpenFileRegion {
  private val piece = ByteBuffer.allocate(math.min(length, 256L << 10).toInt)
  private var sent = 0L
  piece.limit(0)

  override def count(): Long = length
  override def transferred(): Long = sent

  override def transferTo(target: WritableByteChannel, position: Long): Long = {
    val before = sent
    var blocked = false
    while (sent < length && !blocked) {
      if (!piece.hasRemaining) piece.position(0).limit(in.read(piece.array))
      sent += target.write(piece)
      blocked = piece.hasRemaining
    }
    sent - before
  }

  override def deallocate(): Unit = in.close()
}
