package dev.firesteel.ffi

/** Where the encoded columns of one batch of a DataFrame lie. */
private[firesteel] sealed trait BatchBytes

private[firesteel] object BatchBytes {

  /** One set of columns, as a file of batches has it. */
  sealed trait Whole extends BatchBytes {
    def length: Int
    def toArray: Array[Byte]

    /** Throws an `IOException` if a column is damaged. It may look at only `columns`, if any are given. */
    def check(columns: Array[Int]): Unit
  }

  final class OnHeap(val toArray: Array[Byte]) extends Whole with Serializable {
    override def length: Int = toArray.length
    override def check(columns: Array[Int]): Unit = Native.checkBytes(toArray, 0, length)
  }

  /** It is valid while the lease is. */
  final class InBlock(val lease: BlockLease, val offset: Long, val length: Int) extends Whole {
    override def toArray: Array[Byte] = new EncodedColumns.InBlock(lease, offset, length).toArray

    override def check(columns: Array[Int]): Unit = {
      val (store, id) = lease.handles
      if (columns.isEmpty) Native.checkBlock(store, id, offset, length)
      else Native.checkColumns(store, id, offset, length, columns)
    }
  }

  /** Where a field lies in one of the parts of a [[Joined]] batch. */
  final case class Place(part: Int, ordinal: Int, firstFlatColumn: Int, width: Int)

  /** Fields of several batches of the same rows.
    *
    * @param parts each with its count of flat columns. All but one must be in blocks.
    */
  final class Joined(val parts: Seq[(Whole, Int)], val fields: Seq[Place]) extends BatchBytes
}
