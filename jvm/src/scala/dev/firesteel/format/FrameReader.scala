package dev.firesteel.format

import java.io.{EOFException, InputStream, StreamCorruptedException}

import dev.firesteel.ffi.{EncodedColumns, FlatColumn, LeaseInputStream}
import org.apache.spark.unsafe.Platform

/** Reads and checks one frame at a time. A frame's head and batch are valid until the next. */
private[firesteel] final class FrameReader(in: InputStream, bufferBytes: Int) {
  import Frame._

  val head: ByteReader = new ByteReader
  private[this] var current: EncodedColumns = _
  private[this] var kindAndFlags = 0

  private[this] val checksum = newChecksum()
  private[this] var buffer = new Array[Byte](bufferBytes)
  private[this] var start = 0
  private[this] var end = 0

  /** From `start` to here lie short row frames that have been checked. */
  private[this] var verified = 0

  def kind: FrameKind = FrameKind.of(kindAndFlags)
  def has(flag: Int): Boolean = (kindAndFlags & flag) != 0
  def batch: EncodedColumns = current

  /** Returns false at the end of the input, and throws if that is not where a writer left it. */
  def next(): Boolean =
    if (nextShortRows()) true
    else if (fill(1)) {
      readFrame()
      true
    } else if (has(Continues)) throw cut
    else false

  /** Reads the next frame if it holds rows, is short and is all in the buffer, as a flushed record's nearly always is. */
  def nextShortRows(): Boolean = (start < verified || verifyShortRows()) && {
    val header = intAt(start)
    val from = start + 4 - (header >>> 16 & 1)
    start += shortFrameBytes(header)
    kindAndFlags = header >>> 8 & 0xff
    head.reset(buffer, from, start - ChecksumBytes)
    true
  }

  /** Checks all such frames that come next in one pass, since a short checksum is slow for its length. */
  private def verifyShortRows(): Boolean = {
    var at = start
    while (end - at >= 4 && isShortRows(intAt(at)) && shortFrameBytes(intAt(at)) <= end - at)
      at += shortFrameBytes(intAt(at))
    at > start && {
      verify(at - start, 0)
      verified = at
      true
    }
  }

  private def isShortRows(header: Int) =
    (header & (KindMask << 8 | 0xff)) == (Marker | Version) && (header & 3 << 16) != 0

  /** For a frame whose length is a varint of one or two bytes. */
  private def shortFrameBytes(header: Int) = {
    val size = 2 - (header >>> 16 & 1)
    2 + size + ((header >>> 16 & ~(-1 << 8 * size)) >>> size) + ChecksumBytes
  }

  private def intAt(at: Int) = Platform.getInt(buffer, Platform.BYTE_ARRAY_OFFSET.toLong + at)

  private def verify(count: Int, expected: Int): Unit = {
    checksum.reset()
    checksum.update(buffer, start, count)
    if (checksum.getValue.toInt != expected) throw damaged("a frame fails its checksum")
  }

  private def readFrame(): Unit = {
    val marker = buffer(start) & 0xff
    if (marker <= Marker || marker > (Marker | Version)) throw unknownMarker(marker)
    need(3)
    kindAndFlags = buffer(start + 1).toInt
    val withBatch = kind.hasBatch
    var header = 2 + varintSize(2)
    if (withBatch) header += varintSize(header)
    head.reset(buffer, start + 2, start + header)
    val headBytes = head.count()
    val batchBytes = if (withBatch) head.count() else 0

    val checked = header.toLong + headBytes
    need(checked + ChecksumBytes)
    verify(checked.toInt, intAt(start + checked.toInt) ^ (if (marker == (Marker | 1)) 0 else ChecksumMask))

    val beforeBatch = checked.toInt + ChecksumBytes
    val consumed = if (withBatch) beforeBatch + findBatch(beforeBatch, batchBytes) else beforeBatch
    head.reset(buffer, start + header, start + header + headBytes)
    start += consumed
  }

  /** Finds the batch that lies `offset` bytes on, and returns how much of it is in the buffer. */
  private def findBatch(offset: Int, length: Int): Int = in match {
    case block: LeaseInputStream =>
      val buffered = end - start - offset
      current = new EncodedColumns.InBlock(block.lease, block.position - buffered, length)
      val unread = math.max(length - buffered, 0).toLong
      if (block.skip(unread) < unread) throw cut
      math.min(length, buffered)
    case _ =>
      need(offset.toLong + length)
      current = new EncodedColumns.OnHeap(buffer, start + offset, length)
      length
  }

  private def varintSize(offset: Int): Int = {
    need(offset + 1L)
    val size = Integer.numberOfTrailingZeros(buffer(start + offset) | 0x100) + 1
    need(offset.toLong + size)
    size
  }

  private def need(count: Long): Unit = if (!fill(count)) throw cut

  private def fill(count: Long): Boolean = end - start >= count || refill(count)

  // The buffer grows only as bytes arrive, so a corrupt length cannot ask for a huge one.
  private def refill(count: Long): Boolean = {
    if (count > FlatColumn.MaxLength) throw damaged("a frame's length is out of range")
    System.arraycopy(buffer, start, buffer, 0, end - start)
    end -= start
    start = 0
    verified = 0
    var read = 0
    while (end < count && read >= 0) {
      if (end == buffer.length) {
        val size = math.min(math.max(end * 4L, 1024L), count + count / 8)
        buffer = java.util.Arrays.copyOf(buffer, math.min(size, FlatColumn.MaxLength.toLong).toInt)
      }
      read =
        try in.read(buffer, end, buffer.length - end)
        catch {
          // Spark would take this, from a cut compressed stream, for the normal end.
          case cause: EOFException => throw cut.initCause(cause)
        }
      end += math.max(read, 0)
    }
    end >= count
  }

  private def cut: StreamCorruptedException = damaged("the stream is cut short")

  private def unknownMarker(byte: Int): StreamCorruptedException =
    if (byte > (Marker | Version)) {
      new StreamCorruptedException(
        s"Firesteel: a frame has format version ${byte - Marker}, but this release reads only up to " +
          s"$Version. It was written by a later release, or is damaged."
      )
    } else damaged(f"a frame starts with 0x$byte%02x, so another serializer may have written it")
}
