package dev.firesteel.store.files

import java.io.RandomAccessFile
import java.nio.ByteBuffer
import java.nio.file.Path

/** When each source file was last read, in a table of fixed size that all processes share with no lock.
  *
  * A race or a collision loses or invents a time, which only changes what is kept.
  */
private[files] object ReadTimes {
  private val Ways = 4
  private val BucketBytes = Ways * 8
  private val TimeBits = 42
  private val TimeMask = (1L << TimeBits) - 1

  def sizeFor(budget: Long): Long = math.min(math.max(budget >> 8, 4L << 10), 4L << 20)

  /** Gives each file's last time, or 0, and then puts `now` in its place if there is one. */
  def swap(table: Path, budget: Long, files: Array[Long], now: Option[Long]): Array[Long] = {
    val file = new RandomAccessFile(table.toFile, "rw")
    try {
      if (file.length < BucketBytes) file.setLength(sizeFor(budget))
      val (buckets, bucket) = (file.length / BucketBytes, ByteBuffer.allocate(BucketBytes))
      files.map { id =>
        val (position, tag) = ((id & TimeMask) % buckets * BucketBytes, id & ~TimeMask)
        file.seek(position)
        file.readFully(bucket.array)
        val slots = Vector.tabulate(Ways)(way => bucket.getLong(way * 8))
        val own = slots.indexWhere(slot => (slot & ~TimeMask) == tag)
        for (time <- now) {
          bucket.putLong(8 * (if (own >= 0) own else slots.indices.minBy(slots(_) & TimeMask)), tag | time)
          file.seek(position)
          file.write(bucket.array)
        }
        if (own >= 0) slots(own) & TimeMask else 0L
      }
    } finally file.close()
  }
}
