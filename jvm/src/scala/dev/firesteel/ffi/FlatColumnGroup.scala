package dev.firesteel.ffi

import java.io.OutputStream
import java.util.Arrays

import dev.firesteel.conf.Compression

/** Columns that are encoded or decoded together, in one native call.
  *
  * @param indexes where each column stands in an encoded batch, so that a reader can take a few
  */
private[firesteel] final class FlatColumnGroup(val columns: Array[FlatColumn], indexes: Array[Int]) {
  import FlatColumnGroup._

  def this(columns: Array[FlatColumn]) = this(columns, Array.range(0, columns.length))

  NativeLibrary.ensureLoaded()
  private[this] val layout = new Array[Int](columns.length * Slots)
  private[this] val arrays = new Array[AnyRef](columns.length * Slots)

  /** Encodes and empties the columns. The batch is valid only during `use`. */
  def encode[T](compression: Compression)(use: EncodedColumns => T): T = {
    // Taken, not shared: `use` may evict a block, which encodes again on this thread.
    val out = Array[AnyRef](output.get)
    output.set(Array.emptyByteArray)
    lend()
    val start = System.nanoTime
    val length = Native.encode(layout, arrays, compression.code, out)
    CodecWork.current.encodeNanos += System.nanoTime - start
    eachColumn((column, first) => column.encoded(arrays, first))
    val bytes = out(0).asInstanceOf[Array[Byte]]
    try use(new EncodedColumns.OnHeap(bytes, 0, length))
    finally if (bytes.length <= MaxKeptBytes) output.set(bytes)
  }

  def decode(batch: EncodedColumns): Unit = {
    lend()
    val start = System.nanoTime
    batch.decode(layout, arrays)
    CodecWork.current.decodeNanos += System.nanoTime - start
    eachColumn((column, first) => column.decoded(arrays, first, layout(first + 2), layout(first + 3)))
  }

  private def lend(): Unit = eachColumn { (column, first) =>
    layout(first) = column.valueType.code
    layout(first + 1) = indexes(first / Slots)
    layout(first + 2) = column.count
    column.lend(arrays, first)
  }

  private def eachColumn(act: ColumnAction): Unit = {
    var index = 0
    while (index < columns.length) {
      act(columns(index), index * Slots)
      index += 1
    }
  }
}

private object FlatColumnGroup {
  private final val Slots = 4
  private final val MaxKeptBytes = 1 << 20

  private trait ColumnAction { def apply(column: FlatColumn, firstSlot: Int): Unit }

  /** One buffer a thread, since a task may have hundreds of streams open. */
  private val output = ThreadLocal.withInitial[Array[Byte]](() => Array.emptyByteArray)
}

/** The encoded bytes of a group of columns. */
private[firesteel] sealed abstract class EncodedColumns extends Serializable {
  def length: Int
  protected def toArray: Array[Byte]

  /** The same bytes, in an array of their own. */
  final def copy(): EncodedColumns = new EncodedColumns.OnHeap(toArray, 0, length)

  def writeTo(out: OutputStream): Unit

  /** Throws if a column is damaged. It may look at only `columns`, if any are given. */
  def check(columns: Array[Int]): Unit

  private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit
}

private[firesteel] object EncodedColumns {
  final class OnHeap(bytes: Array[Byte], from: Int, val length: Int) extends EncodedColumns {
    override protected def toArray: Array[Byte] = Arrays.copyOfRange(bytes, from, from + length)
    override def writeTo(out: OutputStream): Unit = out.write(bytes, from, length)
    override def check(columns: Array[Int]): Unit = Native.checkBytes(bytes, from, length)
    override private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit =
      Native.decodeBytes(bytes, from, length, layout, arrays)
  }

  final class InBlock(lease: BlockLease, offset: Long, val length: Int) extends EncodedColumns {
    override protected def toArray: Array[Byte] = {
      val bytes = new Array[Byte](length)
      lease.read(offset, bytes, 0, length)
      bytes
    }
    override def writeTo(out: OutputStream): Unit = out.write(toArray)
    override def check(columns: Array[Int]): Unit = lease.check(offset, length, columns)
    override private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit =
      lease.decode(offset, length, layout, arrays)
  }
}
