package dev.firesteel.serializer

import java.io.OutputStream

import dev.firesteel.conf.Compression
import dev.firesteel.ffi.FlatColumnGroup
import dev.firesteel.format.{Frame, FrameKind, FrameReader, FrameWriter}
import dev.firesteel.serializer.columns.LaneColumns
import dev.firesteel.serializer.core.ArrayKind

/** Large primitive arrays, sent in pieces ahead of the frame whose record holds them. */
private[serializer] object DetachedArrays {
  private val PieceBytes = 256 << 10

  def write(out: OutputStream, compression: Compression, kind: ArrayKind, array: AnyRef, length: Int): Unit = {
    val frames = new FrameWriter(out)
    val group = groupFor(kind)
    val step = PieceBytes / kind.elementBytes
    for (from <- 0 until length by step) {
      val count = math.min(step, length - from)
      kind.put(array, from, count, group.columns(0))
      Seq(kind.id, length, from, count).foreach(frames.head.count)
      group.encodeFor(out, compression)(frames.emit(FrameKind.ArrayPiece, Frame.Continues, _))
    }
  }

  /** Reads a whole array, given its first piece. */
  def read(frames: FrameReader): AnyRef = {
    val head = frames.head
    val (kind, length) = (ArrayKind.all(head.count()), head.count())
    val group = groupFor(kind)
    // The whole array waits until a second piece repeats its length, so that one damaged frame cannot fill the heap.
    var array = kind.create(math.min(length, PieceBytes / kind.elementBytes))
    var filled = 0
    while (filled < length) {
      val follows =
        filled == 0 || frames.next() && frames.kind == FrameKind.ArrayPiece && head.count() == kind.id && head
          .count() == length
      if (!follows || head.count() != filled) throw Frame.damaged("a piece of a large array is missing")
      val count = head.count()
      if (count == 0) throw Frame.damaged("a piece of a large array is empty")
      if (filled > 0 && kind.lengthOf(array) < length) {
        val first = array
        array = kind.create(length)
        System.arraycopy(first, 0, array, 0, filled)
      }
      group.decode(frames.batch)
      kind.take(group.columns(0), array, filled, count)
      filled += count
    }
    array
  }

  private def groupFor(kind: ArrayKind) = new FlatColumnGroup(Array(LaneColumns.create(kind.laneKind)))
}
