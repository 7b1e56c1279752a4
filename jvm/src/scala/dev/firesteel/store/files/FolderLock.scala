package dev.firesteel.store.files

import java.io.{File, IOException, RandomAccessFile}

/** One thread of one process at a time. The kernel releases it when its process dies.
  *
  * A process loses its locks on a file when it closes that file anywhere, so there is one of these for each folder.
  */
private[files] final class FolderLock(file: File) {
  private val PatienceNanos = 5e9.toLong
  private var stuckSince: Option[Long] = None

  def apply[T](work: => T): T = synchronized {
    val open = new RandomAccessFile(file, "rw")
    try {
      // A process that is stopped with the lock costs the others one wait, not one for each split.
      while (open.getChannel.tryLock() == null) {
        stuckSince = stuckSince.orElse(Some(System.nanoTime))
        if (System.nanoTime - stuckSince.get > PatienceNanos) throw new IOException(s"another process holds $file")
        Thread.sleep(1)
      }
      stuckSince = None
      work
    } finally open.close()
  }
}
