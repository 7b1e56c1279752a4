package dev.firesteel.store.disk

import java.io.File
import java.nio.file.Files
import java.nio.file.attribute.BasicFileAttributes
import java.util.concurrent.ConcurrentHashMap

import scala.collection.immutable.BitSet

import dev.firesteel.store.TaskResources
import org.apache.spark.TaskContext
import org.apache.spark.storage.BlockId

/** Remembers the files that passed a check and have not changed since.
  *
  * A read checks all that it decodes. The check ahead of it only lets the same task compute the block again. So a mistake
  * here costs an attempt of a task, and never an answer.
  */
private final class SoundFiles(tasks: TaskResources) {
  import SoundFiles.Verdict

  private val verdicts = new ConcurrentHashMap[BlockId, Verdict]

  /** `columns` is empty for all. */
  def checkUnlessSound(id: BlockId, file: File, columns: Array[Int])(check: => Unit): Unit = {
    val attributes = Files.readAttributes(file.toPath, classOf[BasicFileAttributes])
    val stamp = (attributes.fileKey, attributes.lastModifiedTime, attributes.size).##
    val known = Option(verdicts.get(id)).filter(_.stamp == stamp).fold(BitSet.empty)(_.columns)
    val wanted = if (columns.isEmpty) SoundFiles.All else BitSet(columns.toSeq.map(_ + 1): _*)
    val task = TaskContext.get()
    // Without a task, as when a peer has complained, nobody would hear that the read failed.
    if (task == null || !SoundFiles.All.subsetOf(known) && !wanted.subsetOf(known)) {
      forget(id)
      check
      verdicts.put(id, Verdict(stamp, known ++ wanted))
    }
    tasks.closeIfTaskFails(Trust(id))
  }

  def forget(id: BlockId): Unit = verdicts.remove(id)

  /** Equal for each time that a task opens the block. */
  private case class Trust(id: BlockId) extends AutoCloseable {
    override def close(): Unit = forget(id)
  }
}

private object SoundFiles {

  /** Columns are numbered from 1 here. */
  private final case class Verdict(stamp: Int, columns: BitSet)

  private val All = BitSet(0)
}
