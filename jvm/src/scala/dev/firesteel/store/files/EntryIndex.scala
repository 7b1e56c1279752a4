package dev.firesteel.store.files

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, DataInputStream, DataOutputStream, File, RandomAccessFile}
import java.nio.ByteBuffer

import dev.firesteel.ffi.BlockLease
import dev.firesteel.format.Frame

/** `width` counts its flat columns. */
private[firesteel] final case class EntryColumn(id: String, width: Int)

/** The end of an entry, which describes the file of batches before it. See docs/format.md.
  *
  * @param expiry the time from which the source may read otherwise, though it has not changed
  * @param readNanos what reading the source took, for `columnsRead` columns
  */
private[firesteel] final case class EntryIndex(
    key: String,
    source: String,
    expiry: Long,
    readNanos: Long,
    columnsRead: Int,
    columns: Seq[EntryColumn],
    batchBytes: Long
) {
  def toBytes: Array[Byte] = {
    val bytes = new ByteArrayOutputStream
    val out = new DataOutputStream(bytes)
    Seq(key, source).foreach(out.writeUTF)
    Seq(expiry, readNanos, batchBytes).foreach(out.writeLong)
    Seq(columnsRead, columns.size).foreach(out.writeInt)
    for (column <- columns) {
      out.writeUTF(column.id)
      out.writeInt(column.width)
    }
    Seq(bytes.size, EntryIndex.checksum(bytes.toByteArray), EntryIndex.Mark).foreach(out.writeInt)
    bytes.toByteArray
  }
}

private[firesteel] object EntryIndex {
  private val Mark = 0x46534700 | Frame.Version
  private val TrailerBytes = 12
  private val MaxBytes = 64 << 20

  /** Throws an `IOException` if it is damaged, or of another format version. */
  def read(file: BlockLease): EntryIndex = read(file.length, (at, bytes) => file.read(at, bytes, 0, bytes.length))

  /** For an entry that is not going to be scanned, and so need not be mapped. */
  def read(file: File): EntryIndex = {
    val in = new RandomAccessFile(file, "r")
    def fill(at: Long, bytes: Array[Byte]): Unit = {
      in.seek(at)
      in.readFully(bytes)
    }
    try read(in.length, fill)
    finally in.close()
  }

  private def read(length: Long, fill: (Long, Array[Byte]) => Unit): EntryIndex = {
    def bytesBefore(end: Long, count: Int) = {
      if (count < 0 || count > math.min(end, MaxBytes.toLong)) throw Frame.damaged("an entry is cut short")
      val bytes = new Array[Byte](count)
      fill(end - count, bytes)
      bytes
    }
    val trailer = ByteBuffer.wrap(bytesBefore(length, TrailerBytes))
    if (trailer.getInt(8) != Mark) throw Frame.damaged("an entry is of another format")
    val bytes = bytesBefore(length - TrailerBytes, trailer.getInt(0))
    if (checksum(bytes) != trailer.getInt(4)) throw Frame.damaged("an entry fails its checksum")
    val index = parse(new DataInputStream(new ByteArrayInputStream(bytes)))
    if (index.batchBytes + bytes.length + TrailerBytes != length)
      throw Frame.damaged("an entry has changed in length")
    index
  }

  private def parse(in: DataInputStream) = {
    val (key, source, expiry, readNanos) = (in.readUTF(), in.readUTF(), in.readLong(), in.readLong())
    val (batchBytes, columnsRead, columns) = (in.readLong(), in.readInt(), in.readInt())
    EntryIndex(
      key,
      source,
      expiry,
      readNanos,
      columnsRead,
      Vector.fill(columns)(EntryColumn(in.readUTF(), in.readInt())),
      batchBytes
    )
  }

  private def checksum(bytes: Array[Byte]) = {
    val sum = Frame.newChecksum()
    sum.update(bytes, 0, bytes.length)
    sum.getValue.toInt
  }
}
