package dev.firesteel.ffi

import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET

/** Copies text, whose lengths are short and vary so much that `System.arraycopy` spends its time on mispredicted branches. */
private[firesteel] object ShortCopy {

  /** Like `System.arraycopy`, but it may spoil the seven bytes of `target` that follow. */
  def apply(source: Array[Byte], from: Int, target: Array[Byte], at: Int, length: Int): Unit =
    if (from == 0 && hasWholeWords(source, length) && hasRoom(target, at)) {
      val last = (length - 1) & ~7
      fourWords(source, 0, last, target, at)
      if (length > 32) fourWords(source, 32, last, target, at)
    } else System.arraycopy(source, from, target, at, length)

  // Objects end at multiples of eight bytes, so an array that also starts at one holds its last word whole.
  private def hasWholeWords(source: Array[Byte], length: Int) =
    BYTE_ARRAY_OFFSET % 8 == 0 && (length - 1) >>> 6 == 0 && length <= source.length

  private def hasRoom(target: Array[Byte], at: Int) = at >= 0 && at <= target.length - 64

  /** The last word is copied again in the place of any that would follow it. */
  private def fourWords(source: Array[Byte], from: Int, last: Int, target: Array[Byte], at: Int): Unit = {
    word(source, from, target, at)
    word(source, least(from + 8, last), target, at)
    word(source, least(from + 16, last), target, at)
    word(source, least(from + 24, last), target, at)
  }

  // The JIT may turn `min` into a branch.
  private def least(one: Int, other: Int) = other + ((one - other) & (one - other) >> 31)

  private def word(source: Array[Byte], from: Int, target: Array[Byte], at: Int): Unit =
    Platform.putLong(
      target,
      BYTE_ARRAY_OFFSET.toLong + at + from,
      Platform.getLong(source, BYTE_ARRAY_OFFSET.toLong + from)
    )
}
