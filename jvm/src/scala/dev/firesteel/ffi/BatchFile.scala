package dev.firesteel.ffi

import java.io.{EOFException, InputStream, OutputStream, StreamCorruptedException}

import org.apache.commons.io.IOUtils
import org.apache.spark.network.util.LimitedInputStream

/** One batch of a file. `decodedBytes` is about what Spark's own cache would count for it. */
private[firesteel] final case class FiledBatch(rows: Int, decodedBytes: Long, bytes: BatchBytes.Whole)

/** Reads and writes the file of a DataFrame's batches that `batch_file.rs` defines. Damage throws an `IOException`. */
private[firesteel] object BatchFile {

  /** No frame starts with it. */
  final val FirstByte = 0xe0
  final val HeaderBytes = 32
  private final val MostTrustedBytes = 8 << 20

  final class Writer(out: OutputStream) {
    private val header = new Array[Byte](HeaderBytes)
    private var count = 0
    NativeLibrary.ensureLoaded()

    def append(batch: FiledBatch): Unit = {
      Native.writeBatchHeader(count, batch.rows, batch.decodedBytes, batch.bytes.length, header)
      out.write(header)
      out.write(batch.bytes.toArray)
      count += 1
    }

    def finish(): Unit = {
      Native.writeBatchHeader(count, 0, 0, 0, header)
      out.write(header)
    }
  }

  /** Of the first `length` bytes of a block. The batches stay where they are. */
  def list(lease: BlockLease, length: Long): IndexedSeq[FiledBatch] = {
    val out = Array[AnyRef](Array.emptyLongArray)
    Native.listBatches(lease.handles._1, lease.handles._2, length, out)
    out(0).asInstanceOf[Array[Long]].grouped(4).toVector.map { words =>
      FiledBatch(words(0).toInt, words(1), new BatchBytes.InBlock(lease, words(3), words(2).toInt))
    }
  }

  /** Copies each batch to the heap in turn. */
  def read(in: InputStream): Iterator[FiledBatch] = {
    NativeLibrary.ensureLoaded()
    val batches = Iterator.from(0).map { number =>
      val words = new Array[Long](4)
      Native.readBatchHeader(take(in, HeaderBytes), number, words)
      if (words(2) == 0 && in.read() >= 0) throw damaged("goes on past its end")
      FiledBatch(words(0).toInt, words(1), new BatchBytes.OnHeap(take(in, words(2).toInt)))
    }
    batches.takeWhile(_.bytes.length > 0)
  }

  /** Spark would take an `EOFException` for the normal end. */
  private def take(in: InputStream, count: Int) =
    try {
      // A longer array grows as its bytes arrive, so that a wrong length cannot exhaust the heap.
      val bytes =
        if (count <= MostTrustedBytes) IOUtils.readFully(in, count)
        else IOUtils.toByteArray(new LimitedInputStream(in, count.toLong))
      if (bytes.length < count) throw new EOFException else bytes
    } catch { case _: EOFException => throw damaged("is cut short") }

  private def damaged(how: String) = new StreamCorruptedException(s"Firesteel: damaged data: a file of batches $how")
}
