package dev.firesteel.serializer.columns

import dev.firesteel.ffi.{BlobColumn, FlatColumn, LentBytes, TagColumn}
import dev.firesteel.format.Frame
import dev.firesteel.serializer.core.ArrayKind

/** Makes primitive arrays straight from a block's pages, so that elements which would not shrink are copied once. */
private final class InPlaceArrays(kind: ArrayKind, lengths: TagColumn, elements: FlatColumn) {
  elements.mayStayInBlock = true

  def next(count: Int): Array[AnyRef] = {
    val arrays = new Array[AnyRef](count)
    elements.inPlace.lend(fill(arrays, _))
    arrays
  }

  /** For records that are read one at a time, since a loan for each would cost more than it saves. */
  def giveUp(): Unit = {
    val values = elements.inPlace
    values.lend(bytes => elements.fetched(copy(bytes, 0, values.length / kind.elementBytes)))
    elements.mayStayInBlock = false
  }

  private def fill(arrays: Array[AnyRef], bytes: LentBytes): Unit = {
    var index = 0
    while (index < arrays.length) {
      val length = lengths.nextTag()
      arrays(index) = elements match {
        case blobs: BlobColumn if length >= 0 =>
          val entry = blobs.entryOf(blobs.advance(1))
          copy(bytes, blobs.offsets(entry), blobs.offsets(entry + 1) - blobs.offsets(entry))
        case _ => copy(bytes, elements.advance(length), length)
      }
      index += 1
    }
  }

  private def copy(bytes: LentBytes, first: Int, length: Int): AnyRef = {
    val from = first.toLong * kind.elementBytes
    val size = length.toLong * kind.elementBytes
    if (!bytes.has(from, size)) throw Frame.damaged("an array is longer than its column")
    val array = kind.create(length)
    bytes.copyTo(from, array, kind.baseOffset, size)
    array
  }
}
