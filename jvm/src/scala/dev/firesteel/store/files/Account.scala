package dev.firesteel.store.files

import java.io.{File, RandomAccessFile}
import java.nio.ByteBuffer
import java.nio.file.Files

import scala.util.Try

/** What all processes know of a folder without going through it.
  *
  * @param used by its entries
  * @param oldestUse no entry was last used before this
  * @param refusedBudget the budget under which an entry last found no room, or 0 if room has been made since
  */
private[files] final case class Account(
    used: Long,
    oldestUse: Long = 0,
    refusedBudget: Long = 0,
    refusedAt: Long = 0
) {
  private def words = Seq(used, oldestUse, refusedBudget, refusedAt)

  /** One that is not `settled` is not read back, so a process that dies in the middle of a change causes a recount. */
  def write(file: File, settled: Boolean): Unit = {
    val bytes = ByteBuffer.allocate(40)
    (words :+ (if (settled) Digest.number(words: _*) else 0L)).foreach(bytes.putLong)
    val out = new RandomAccessFile(file, "rw")
    try out.write(bytes.array)
    finally out.close()
  }
}

private[files] object Account {
  def read(file: File): Option[Account] = Try {
    val in = ByteBuffer.wrap(Files.readAllBytes(file.toPath))
    Some(Account(in.getLong, in.getLong, in.getLong, in.getLong)).filter(read =>
      Digest.number(read.words: _*) == in.getLong
    )
  }.getOrElse(None)
}
