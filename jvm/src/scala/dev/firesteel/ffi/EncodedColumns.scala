package dev.firesteel.ffi

import java.io.OutputStream
import java.util.Arrays

/** The encoded bytes of a group of columns. */
private[firesteel] sealed abstract class EncodedColumns {
  def length: Int
  def toArray: Array[Byte]

  /** The same bytes, in an array of their own. */
  def copy(): EncodedColumns = new EncodedColumns.OnHeap(toArray, 0, length)

  def writeTo(out: OutputStream): Unit = out.write(toArray)

  /** Throws if a column is damaged. */
  def check(): Unit = copy().check()

  private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit = copy().decode(layout, arrays)
}

private[firesteel] object EncodedColumns {
  final class OnHeap(bytes: Array[Byte], from: Int, val length: Int) extends EncodedColumns {
    override def toArray: Array[Byte] = Arrays.copyOfRange(bytes, from, from + length)
    override def writeTo(out: OutputStream): Unit = out.write(bytes, from, length)
    override def check(): Unit = Native.checkBytes(bytes, from, length)
    override private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit =
      Native.decodeBytes(bytes, from, length, layout, arrays)
  }

  final class InBlock(val lease: BlockLease, val offset: Long, val length: Int) extends EncodedColumns {
    override def toArray: Array[Byte] = {
      val bytes = new Array[Byte](length)
      lease.read(offset, bytes, 0, length)
      bytes
    }
    override def check(): Unit = Native.checkBlock(lease.handles._1, lease.handles._2, offset, length)
    override private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit =
      lease.decode(offset, length, layout, arrays)
  }

  /** In a draft's own buffer, until the next batch. It can only be written, to that draft's output. */
  final class Staged(draft: NativeDraft, val length: Int) extends EncodedColumns {
    override def toArray: Array[Byte] = {
      val bytes = new Array[Byte](length)
      draft.readStaged(bytes)
      bytes
    }
    override def writeTo(out: OutputStream): Unit = out.asInstanceOf[DraftOutput].write(this)
  }
}
