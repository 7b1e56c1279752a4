package dev.firesteel.store

import java.io.File
import java.nio.file.Files
import java.nio.file.StandardOpenOption.{TRUNCATE_EXISTING, WRITE}

import org.apache.spark.SparkEnv
import org.apache.spark.storage.RDDBlockId

/** Ways to damage a block's file. */
final case class Harm(name: String, inflict: File => Unit) {

  /** Harms this executor's files of an RDD, and returns how many there were. */
  def toFilesOf(rdd: Int): Int = {
    val files = Harm.filesOf(rdd)
    files.foreach(inflict)
    files.size
  }
}

object Harm {
  val flip: Harm = flipAt(0.5)
  val delete: Harm = Harm("deleted", file => Files.delete(file.toPath))
  val cut: Harm = rewrite("cut in half")(bytes => bytes.take(bytes.length / 2))

  /** As a failing disk would do it. */
  val rot: Harm = Harm(
    "rotten",
    { file =>
      val modified = Files.getLastModifiedTime(file.toPath)
      flip.inflict(file)
      Files.setLastModifiedTime(file.toPath, modified)
    }
  )

  val all: Seq[Harm] = Seq(
    flipAt(0),
    flip,
    flipAt(0.999999),
    cut,
    rewrite("cut by its last frame")(_.dropRight(9)),
    rewrite("emptied")(_.take(0)),
    rewrite("zeroed")(bytes => new Array[Byte](bytes.length)),
    rewrite("lengthened")(_ :+ 0.toByte),
    delete
  )

  def filesOf(rdd: Int): Seq[File] =
    SparkEnv.get.blockManager.diskBlockManager.getAllFiles().filter(_.getName.matches(s"rdd_${rdd}_\\d+")).toVector

  def pathOf(rdd: Int, partition: Int): File =
    SparkEnv.get.blockManager.diskBlockManager.getFile(RDDBlockId(rdd, partition))

  def flipAt(share: Double): Harm = rewrite(s"flipped at $share") { bytes =>
    val at = (bytes.length * share).toInt
    bytes.updated(at, (bytes(at) ^ 4).toByte)
  }

  private def rewrite(name: String)(change: Array[Byte] => Array[Byte]) =
    Harm(name, file => Files.write(file.toPath, change(Files.readAllBytes(file.toPath)), WRITE, TRUNCATE_EXISTING))
}
