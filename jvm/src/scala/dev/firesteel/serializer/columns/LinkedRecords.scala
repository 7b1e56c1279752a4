package dev.firesteel.serializer.columns

import java.util.BitSet

import dev.firesteel.format.{ByteReader, ByteWriter}

/** Which records of a frame have back-references or nest deeply. Only those must be read one at a time. */
private[firesteel] final class LinkedRecords private (marks: BitSet, isEveryRecord: Boolean) {
  def this() = this(new BitSet, isEveryRecord = false)

  def add(record: Int): Unit = marks.set(record)
  def nonEmpty: Boolean = !marks.isEmpty
  def clear(): Unit = if (nonEmpty) marks.clear()

  def firstFrom(record: Int): Int = if (isEveryRecord) record else marks.nextSetBit(record) & Int.MaxValue

  def writeTo(head: ByteWriter): Unit = if (nonEmpty) head.sized(marks.toByteArray)
}

private[firesteel] object LinkedRecords {

  /** From the end of a frame's head. A linked frame of format version 1 does not say which they are. */
  def read(head: ByteReader, isLinked: Boolean): LinkedRecords =
    if (isLinked && head.remaining > 0) new LinkedRecords(BitSet.valueOf(head.sized()), isEveryRecord = false)
    else new LinkedRecords(new BitSet, isEveryRecord = isLinked)
}
