package dev.firesteel.sql.scan

import scala.annotation.tailrec
import scala.reflect.ClassTag

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.storage.{BlockId, RDDBlockId, StorageLevel}
import org.apache.spark.{Dependency, NarrowDependency, Partition, SparkEnv, TaskContext}

/** How to share the partitions of a stage among its tasks.
  *
  * @param fullTasks how many tasks of a good size its input would fill
  * @param keepsOrder whether a pack may hold only partitions that are next to each other
  * @param isFill whether the stage computes a cache. Otherwise a block that is gone is computed in a task of its own.
  */
private[firesteel] final case class Packing(fullTasks: Long, keepsOrder: Boolean, isFill: Boolean) {

  /** Whole waves of tasks, so that no core waits for another's last. */
  def tasksFor(partitions: Int, cores: Int): Long =
    cores * (math.max(fullTasks, partitions.toLong / Packing.PartitionsPerTask) / cores + 1)

  def pays(partitions: Int, cores: Int): Boolean = partitions >= 2 * tasksFor(partitions, cores)
}

private[firesteel] object Packing {

  /** A task that reads this much of a cache runs for long enough to hide what starting it costs. */
  private final val BytesPerTask = 256L << 20

  /** Each may leave some objects on the heap until the task ends. */
  private final val PartitionsPerTask = 128

  /** @param bytes about what the stage reads of its caches, decoded */
  def reading(bytes: Long, keepsOrder: Boolean): Packing = Packing(bytes / BytesPerTask, keepsOrder, isFill = false)
}

/** Batches that are kept on some machines, but not as Spark's blocks. */
private[firesteel] trait Placed {

  /** Those that hold most of that partition come first. */
  def hostsOf(index: Int): Seq[String]
}

/** Computes several partitions of its parent in one task, in order, on the executor that holds their blocks.
  *
  * @param between comes after the records of each of those partitions
  */
private[firesteel] final class PackedRDD[T: ClassTag](parent: RDD[T], packing: Packing, between: Seq[T] = Nil)
    extends RDD[T](parent.context, Nil) {
  import PackedRDD._

  private val partitionCount = parent.getNumPartitions

  override protected def getPartitions: Array[Partition] =
    packsOf(parent, packing).zipWithIndex.map { case ((executor, members), index) =>
      new Pack(index, members.map(parent.partitions(_)).toArray, executor): Partition
    }.toArray

  override protected def getDependencies: Seq[Dependency[_]] = Seq(new Members(parent, this))

  override protected def getPreferredLocations(pack: Partition): Seq[String] = pack.asInstanceOf[Pack].executor.toList

  /** A cache's plan may ask the task which partition it computes, and Spark 4 counts a cache's rows by the answer. */
  override def compute(pack: Partition, task: TaskContext): Iterator[T] = {
    val (own, packs) = (task.partitionId(), task.numPartitions())
    def restored = { SqlInternals.renumber(task, own, packs); Iterator.empty }
    val records = pack.asInstanceOf[Pack].members.iterator.flatMap { member =>
      SqlInternals.renumber(task, member.index, partitionCount)
      parent.iterator(member, task) ++ between
    }
    records ++ restored
  }
}

private object PackedRDD {
  private final class Pack(override val index: Int, val members: Array[Partition], val executor: Option[String])
      extends Partition

  private final class Members[T](parent: RDD[T], packed: RDD[T]) extends NarrowDependency[T](parent) {
    override def getParents(index: Int): Seq[Int] =
      packed.partitions(index).asInstanceOf[Pack].members.map(_.index).toSeq
  }

  /** Each pack's executor, unless its blocks are gone, and its partitions. */
  private def packsOf(rdd: RDD[_], packing: Packing): Seq[(Option[String], Seq[Int])] = {
    val places = executorsOf(rdd, skipped = if (packing.isFill) 1 else 0)
    val tasks = packing.tasksFor(places.size, rdd.context.defaultParallelism)
    val runs =
      if (!packing.keepsOrder) places.indices.groupBy(places).values.toVector.sortBy(_.head)
      else {
        val starts = places.indices.filter(index => index == 0 || places(index) != places(index - 1))
        starts.zip(starts.drop(1) :+ places.size).map { case (start, end) => start until end }
      }
    runs.flatMap { run =>
      val isGone = places(run.head).isEmpty && !packing.isFill
      val share = if (isGone) run.size.toLong else math.round(tasks.toDouble * run.size / places.size)
      val count = math.min(math.max(share, 1L), run.size.toLong)
      (0L until count).map(nth =>
        places(run.head) -> run.slice((run.size * nth / count).toInt, (run.size * (nth + 1) / count).toInt)
      )
    }
  }

  /** In the form that Spark's scheduler takes for a preferred location. */
  private def executorsOf(rdd: RDD[_], skipped: Int): IndexedSeq[Option[String]] = {
    val origins = rdd.partitions.indices.map(originOf(rdd, _, skipped))
    val blocks = origins.map { case (origin, index) => RDDBlockId(origin.id, index): BlockId }
    origins.zip(SparkEnv.get.blockManager.master.getLocations(blocks.toArray)).map {
      case ((files: Placed, index), _) => files.hostsOf(index).headOption
      case (_, holders) => holders.headOption.map(holder => s"executor_${holder.host}_${holder.executorId}")
    }
  }

  /** The first cached RDD, and its partition, that a partition is computed from, past `skipped` of them. */
  @tailrec private def originOf(rdd: RDD[_], index: Int, skipped: Int): (RDD[_], Int) = {
    val parent = rdd.dependencies.collectFirst[NarrowDependency[_]] {
      case narrow: NarrowDependency[_] if narrow.getParents(index).nonEmpty => narrow
    }
    val isCached = rdd.getStorageLevel != StorageLevel.NONE
    if (isCached && skipped == 0 || parent.isEmpty || rdd.isInstanceOf[Placed]) (rdd, index)
    else originOf(parent.get.rdd, parent.get.getParents(index).head, if (isCached) skipped - 1 else skipped)
  }
}
