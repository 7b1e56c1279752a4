package dev.firesteel.ffi

import java.io.OutputStream
import java.util.Arrays

import dev.firesteel.conf.Compression

/** The encoded bytes of a group of columns. */
private[firesteel] sealed abstract class EncodedColumns extends Serializable {
  def length: Int
  def toArray: Array[Byte]

  /** The same bytes, in an array of their own. */
  def copy(): EncodedColumns = new EncodedColumns.OnHeap(toArray, 0, length)

  def writeTo(out: OutputStream): Unit = out.write(toArray)

  /** Gives `use` the form that is cheapest to write to `out`. */
  def encodedFor(out: OutputStream)(use: EncodedColumns => Unit): Unit = use(this)

  /** Throws if a column is damaged. It may look at only `columns`, if any are given. */
  def check(columns: Array[Int]): Unit = copy().check(columns)

  private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit = copy().decode(layout, arrays)

  private[ffi] def scan(id: Long, rows: Int, decodedBytes: Long): Boolean = copy().scan(id, rows, decodedBytes)
}

private[firesteel] object EncodedColumns {
  final class OnHeap(bytes: Array[Byte], from: Int, val length: Int) extends EncodedColumns {
    override def toArray: Array[Byte] = Arrays.copyOfRange(bytes, from, from + length)
    override def writeTo(out: OutputStream): Unit = out.write(bytes, from, length)
    override def check(columns: Array[Int]): Unit = Native.checkBytes(bytes, from, length)
    override private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit =
      Native.decodeBytes(bytes, from, length, layout, arrays)
    override private[ffi] def scan(id: Long, rows: Int, decodedBytes: Long): Boolean =
      Native.scanBytes(id, bytes, from, length, rows, decodedBytes)
  }

  final class InBlock(val lease: BlockLease, val offset: Long, val length: Int) extends EncodedColumns {
    override def toArray: Array[Byte] = {
      val bytes = new Array[Byte](length)
      lease.read(offset, bytes, 0, length)
      bytes
    }
    override def check(columns: Array[Int]): Unit = lease.check(offset, length, columns)
    override private[ffi] def decode(layout: Array[Int], arrays: Array[AnyRef]): Unit =
      lease.decode(offset, length, layout, arrays)
    override private[ffi] def scan(id: Long, rows: Int, decodedBytes: Long): Boolean =
      lease.scan(id, offset, length, rows, decodedBytes)
  }

  /** Where a field lies in one of the parts of a [[Joined]] batch. */
  final case class Place(part: Int, ordinal: Int, firstFlatColumn: Int, width: Int)

  /** Fields of several batches of the same rows. It has no bytes of its own, and can only be scanned.
    *
    * @param parts each with its count of flat columns. All but one must be in blocks.
    */
  final class Joined(parts: Seq[(EncodedColumns, Int)], fields: Seq[Place]) extends EncodedColumns {
    override def length: Int = parts.map(_._1.length).sum
    override def toArray: Array[Byte] = throw new IllegalStateException("Firesteel: a joined batch cannot be stored")

    override private[ffi] def scan(id: Long, rows: Int, decodedBytes: Long): Boolean = {
      val words = parts.flatMap {
        case (part: InBlock, width) => part.lease.handles ++ Seq(part.offset, part.length.toLong, width.toLong)
        case (_, width) => Seq(0L, 0L, 0L, 0L, width.toLong)
      }
      val onHeap = parts.map(_._1).find(!_.isInstanceOf[InBlock]).fold(Array.emptyByteArray)(_.toArray)
      val places = fields.flatMap(field => Seq(field.part, field.ordinal, field.firstFlatColumn, field.width))
      Native.scanJoined(id, words.toArray, onHeap, places.toArray, rows, decodedBytes)
    }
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

  /** Not encoded until it is known where to. Once written it is gone, and so it is when its columns are filled again. */
  final class Pending(group: FlatColumnGroup, compression: Compression) extends EncodedColumns {
    private[this] var onHeap: EncodedColumns = _
    private[this] var isGone = false

    override def length: Int = copy().length
    override def toArray: Array[Byte] = copy().toArray

    override def copy(): EncodedColumns = {
      if (onHeap == null) onHeap = encoding(group.encode(compression)(_.copy()))
      onHeap
    }

    override def encodedFor(out: OutputStream)(use: EncodedColumns => Unit): Unit =
      if (onHeap != null) use(onHeap) else encoding(group.encodeFor(out, compression)(use))

    private def encoding[T](work: => T): T = {
      if (isGone) throw new IllegalStateException("Firesteel: a batch was used after it had been stored")
      isGone = true
      work
    }
  }
}
