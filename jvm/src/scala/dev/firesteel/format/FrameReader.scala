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
  def nextShortRows(): Boolean = end - start >= 4 && {
    val header = Platform.getInt(buffer, Platform.BYTE_ARRAY_OFFSET.toLong + start)
    val varint = header >>> 16
    val size = 2 - (varint & 1)
    val checked = 2 + size + ((varint & ~(-1 << 8 * size)) >>> size)
    (header & (KindMask << 8 | 0xff)) == (Marker | Version) && (varint & 3) != 0 && checked + ChecksumBytes <= end - start && {
      verify(checked)
      kindAndFlags = header >>> 8 & 0xff
      head.reset(buffer, start + 2 + size, start + checked)
      start += checked + ChecksumBytes
      true
    }
  }

  /** The buffer must hold the checksum too. */
  private def verify(checked: Int): Unit = {
    checksum.reset()
    checksum.update(buffer, start, checked)
    val stored = Platform.getInt(buffer, Platform.BYTE_ARRAY_OFFSET.toLong + start + checked)
    if (stored != checksum.getValue.toInt) throw damaged("a frame fails its checksum")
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
    verify(checked.toInt)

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
