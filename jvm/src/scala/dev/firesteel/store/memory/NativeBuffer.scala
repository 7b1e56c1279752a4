package dev.firesteel.store.memory

import java.io.{DataInputStream, InputStream, ObjectOutput}
import java.nio.ByteBuffer
import java.nio.channels.WritableByteChannel

import dev.firesteel.store.StoredBlock
import org.apache.spark.storage.memory.firesteel.SparkTypes.ChunkedByteBuffer

/** A native block, in the shape that Spark's memory store keeps. It never hands out native memory. */
private final class NativeBuffer(block: StoredBlock, onDispose: () => Unit)
    extends ChunkedByteBuffer(Array.empty[ByteBuffer]) {
  override def size: Long = block.length

  override def toInputStream(dispose: Boolean): InputStream = block.open()

  override def toNetty: StreamFileRegion = new StreamFileRegion(block.openDetached(), size)

  override def writeFully(channel: WritableByteChannel): Unit = {
    val transfer = toNetty
    try while (transfer.transferred < size) transfer.transferTo(channel, transfer.transferred)
    finally transfer.release()
  }

  override def dispose(): Unit = {
    onDispose()
    block.close()
  }

  // The rest are copies, which Spark asks for only off its usual paths.

  override def getChunks(): Array[ByteBuffer] = {
    val (in, chunkBytes) = (new DataInputStream(block.open()), 1L << 26)
    def chunkAt(from: Long) = {
      val bytes = new Array[Byte](math.min(chunkBytes, size - from).toInt)
      in.readFully(bytes)
      ByteBuffer.wrap(bytes)
    }
    val starts = 0L until size by chunkBytes
    try starts.toArray.map(chunkAt)
    finally in.close()
  }

  override def toByteBuffer: ByteBuffer = onHeap.toByteBuffer
  override def toArray: Array[Byte] = onHeap.toArray
  override def writeExternal(out: ObjectOutput): Unit = onHeap.writeExternal(out)

  private def onHeap = new ChunkedByteBuffer(getChunks())
}
