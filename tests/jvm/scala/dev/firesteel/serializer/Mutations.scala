package dev.firesteel.serializer

import java.nio.{ByteBuffer, ByteOrder}

import scala.util.Random

import dev.firesteel.ffi.BatchFile
import dev.firesteel.format.{ByteReader, Frame, FrameKind}

/** Damages a valid stream. */
final class Mutations(stream: Array[Byte], random: Random) {

  /** Where a checksum stands, and the bytes that it covers. */
  private case class Sealed(at: Int, from: Int, until: Int, mask: Int = 0)

  private val parts: Vector[Sealed] = {
    val (in, words, found) = (new ByteReader(stream), little(stream), Vector.newBuilder[Sealed])
    def frameHead() = {
      val start = in.take(2)
      val head = in.count()
      val batchBytes = if (FrameKind.of(stream(start + 1).toInt).hasBatch) in.count() else 0
      val end = in.take(head.toLong + Frame.ChecksumBytes) + head
      found += Sealed(end, start, end, Frame.ChecksumMask)
      batchBytes
    }
    def batchHeader() = {
      val start = in.take(BatchFile.HeaderBytes.toLong)
      found += Sealed(start + 28, start, start + 28)
      words.getInt(start + 20)
    }
    while (in.remaining > 0) {
      val batchBytes = if ((stream(0) & 0xff) == BatchFile.FirstByte) batchHeader() else frameHead()
      val batch = in.take(batchBytes.toLong)
      val columns = if (batchBytes > 0) words.getInt(batch) else 0
      val bounds = (4 + 8 * columns) +: Seq.tabulate(columns)(index => words.getInt(batch + 4 + 8 * index))
      for (index <- 0 until columns) {
        found += Sealed(batch + 8 + 8 * index, batch + bounds(index), batch + bounds(index + 1))
      }
    }
    found.result()
  }

  /** As a disk or a network might. */
  def accidental(): Array[Byte] = {
    val at = random.nextInt(stream.length)
    def noise = Array.fill(1 + random.nextInt(8))(random.nextInt().toByte)
    random.nextInt(4) match {
      case 0 => stream.take(at + 1)
      case 1 => stream.take(at) ++ noise ++ stream.drop(at)
      case 2 => stream.take(at) ++ stream.drop(at + noise.length)
      case _ => stream.take(at) ++ noise ++ stream.drop(at + 4)
    }
  }

  /** With the checksum made right again, so that the damage reaches the decoders. */
  def resealed(): Array[Byte] = {
    val (bytes, part) = (stream.clone(), parts(random.nextInt(parts.size)))
    for (_ <- 0 to random.nextInt(3)) {
      val at = part.from + random.nextInt(part.until - part.from)
      bytes(at) = (if (random.nextBoolean()) bytes(at) ^ 1 << random.nextInt(8) else random.nextInt()).toByte
    }
    val checksum = Frame.newChecksum()
    checksum.update(bytes, part.from, part.until - part.from)
    little(bytes).putInt(part.at, checksum.getValue.toInt ^ part.mask)
    bytes
  }

  private def little(bytes: Array[Byte]) = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN)
}
