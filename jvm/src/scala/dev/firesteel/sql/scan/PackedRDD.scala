package dev.firesteel.sql.scan

import scala.annotation.tailrec
import scala.reflect.ClassTag

import org.apache.spark.rdd.RDD
import org.apache.spark.storage.{BlockId, RDDBlockId, StorageLevel}
import org.apache.spark.{Dependency, NarrowDependency, Partition, SparkEnv, TaskContext}

/** How to share the partitions of a stage among its tasks.
  *
  * @param bytes about what the stage reads of its caches, decoded
  * @param keepsOrder whether a pack may hold only partitions that are next to each other
  */
private[firesteel] final case class Packing(bytes: Long, keepsOrder: Boolean)

/** Computes several partitions of its parent in one task, in order, on the executor that holds their blocks.
  *
  * @param between comes after the records of each of those partitions
  */
private[firesteel] final class PackedRDD[T: ClassTag](parent: RDD[T], packing: Packing, between: Seq[T] = Nil)
    extends RDD[T](parent.context, Nil) {
  import PackedRDD._

  override protected def getPartitions: Array[Partition] =
    packsOf(parent, packing).zipWithIndex.map { case ((executor, members), index) =>
      new Pack(index, members.map(parent.partitions(_)).toArray, executor): Partition
    }.toArray

  override protected def getDependencies: Seq[Dependency[_]] = Seq(new Members(parent, this))

  override protected def getPreferredLocations(pack: Partition): Seq[String] = pack.asInstanceOf[Pack].executor.toList

  override def compute(pack: Partition, task: TaskContext): Iterator[T] =
    pack.asInstanceOf[Pack].members.iterator.flatMap(parent.iterator(_, task) ++ between)
}

private[firesteel] object PackedRDD {

  /** A task that reads this much runs for long enough to hide what starting it costs. */
  private final val BytesPerTask = 256L << 20

  /** Each may leave some objects on the heap until the task ends. */
  private final val PartitionsPerTask = 128

  private final class Pack(override val index: Int, val members: Array[Partition], val executor: Option[String])
      extends Partition

  private final class Members[T](parent: RDD[T], packed: RDD[T]) extends NarrowDependency[T](parent) {
    override def getParents(index: Int): Seq[Int] =
      packed.partitions(index).asInstanceOf[Pack].members.map(_.index).toSeq
  }

  /** Whole waves of tasks, so that no core waits for another's last. */
  def tasksFor(bytes: Long, partitions: Int, cores: Int): Long =
    cores * (math.max(bytes / BytesPerTask, partitions.toLong / PartitionsPerTask) / cores + 1)

  /** Each pack's executor, unless its blocks are gone, and its partitions. */
  private def packsOf(rdd: RDD[_], packing: Packing): Seq[(Option[String], Seq[Int])] = {
    val places = executorsOf(rdd)
    val tasks = tasksFor(packing.bytes, places.size, rdd.context.defaultParallelism)
    val runs =
      if (!packing.keepsOrder) places.indices.groupBy(places).values.toVector.sortBy(_.head)
      else {
        val starts = places.indices.filter(index => index == 0 || places(index) != places(index - 1))
        starts.zip(starts.drop(1) :+ places.size).map { case (start, end) => start until end }
      }
    runs.flatMap { run =>
      val count = math.min(math.max(math.round(tasks.toDouble * run.size / places.size), 1L), run.size.toLong)
      (0L until count).map(nth =>
        places(run.head) -> run.slice((run.size * nth / count).toInt, (run.size * (nth + 1) / count).toInt)
      )
    }
  }

  /** In the form that Spark's scheduler takes for a preferred location. */
  private def executorsOf(rdd: RDD[_]): IndexedSeq[Option[String]] = {
    val blocks = rdd.partitions.indices.map(blockOf(rdd, _))
    val holders = SparkEnv.get.blockManager.master.getLocations(blocks.toArray)
    holders.map(_.headOption.map(holder => s"executor_${holder.host}_${holder.executorId}"))
  }

  /** The first cached block that a partition is computed from. */
  @tailrec private def blockOf(rdd: RDD[_], index: Int): BlockId = {
    val parent = rdd.dependencies.collectFirst[NarrowDependency[_]] {
      case narrow: NarrowDependency[_] if narrow.getParents(index).nonEmpty => narrow
    }
    if (rdd.getStorageLevel != StorageLevel.NONE || parent.isEmpty) RDDBlockId(rdd.id, index)
    else blockOf(parent.get.rdd, parent.get.getParents(index).head)
  }
}
