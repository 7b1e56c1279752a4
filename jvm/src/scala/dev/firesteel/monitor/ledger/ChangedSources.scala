package dev.firesteel.monitor.ledger

import scala.collection.mutable

import org.apache.hadoop.fs.{FileStatus, Path}
import org.apache.hadoop.mapred.{FileSplit => OlderFileSplit}
import org.apache.hadoop.mapreduce.lib.input.{CombineFileSplit, FileSplit}
import org.apache.hadoop.util.StringUtils
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.memory.firesteel.DriverAccess

/** Finds the files under an RDD that have changed. */
private[ledger] object ChangedSources {
  def under(rdd: RDD[_], sinceMillis: Long): Seq[String] = lineage(rdd).flatMap { source =>
    val read = filesOf(source).toSet
    // Spark names such an RDD after the paths that it was given.
    val roots = if (read.isEmpty) Nil else Option(source.name).toList.flatMap(StringUtils.split(_)).map(new Path(_))
    def list(path: Path, glob: Boolean): Seq[FileStatus] = {
      val files = path.getFileSystem(rdd.context.hadoopConfiguration)
      if (glob) Option(files.globStatus(path)).toList.flatten
      else if (files.exists(path)) files.listStatus(path).toList
      else Nil
    }
    val named = roots
      .flatMap(list(_, glob = true))
      .flatMap(found => if (found.isDirectory) list(found.getPath, glob = false) else Seq(found))
    val kept = read.map(_.getParent).toList.flatMap(list(_, glob = false)).filter(file => read(file.getPath))
    val newer =
      (named ++ kept).filter(file => file.isFile && !isHidden(file.getPath) && file.getModificationTime > sinceMillis)
    (newer.map(_.getPath) ++ (read -- kept.map(_.getPath))).map(_.toString).distinct
  }

  /** The files that an RDD reads itself, not through a parent. */
  private def filesOf(rdd: RDD[_]): Seq[Path] =
    if (rdd.dependencies.nonEmpty) Nil
    else
      rdd.partitions.toList.flatMap(DriverAccess.splitOf(_).toList).flatMap {
        case split: FileSplit => List(split.getPath)
        case split: CombineFileSplit => split.getPaths.toList
        case split: OlderFileSplit => List(split.getPath)
        case _ => Nil
      }

  private def isHidden(path: Path) = path.getName.startsWith("_") || path.getName.startsWith(".")

  private def lineage(rdd: RDD[_]): Seq[RDD[_]] = {
    val (found, seen) = (mutable.ArrayBuffer[RDD[_]](rdd), mutable.Set(rdd.id))
    Iterator.from(0).takeWhile(_ < found.size).foreach { index =>
      for (dependency <- found(index).dependencies if seen.add(dependency.rdd.id)) found += dependency.rdd
    }
    found.toList
  }
}
