package dev.firesteel.plugin

import dev.firesteel.conf.{Overhead, Settings}
import dev.firesteel.plugin.PoolPlan.{EnabledKey, MiB, SizeKey}
import org.apache.spark.SparkConf

/** Sizes Spark's off-heap memory from an executor's GPUs. See docs/dgx.md. */
private[firesteel] object DgxProfile {
  private val Mebibytes = """(\d+)""".r
  private val SharesSystemMemory = Set("[N/A]", "N/A", "[Not Supported]")

  def apply(conf: SparkConf, host: Host): PoolPlan = {
    val sparkSize = Some(conf.getSizeAsBytes(SizeKey, "0")).filter(_ > 0)
    val explicit =
      sparkSize.map(PoolPlan(_, SizeKey)).orElse(Settings.Memory(conf).map(PoolPlan(_, Settings.Memory.key)))
    val pool = explicit.getOrElse(fromGpus(conf, host))
    val containersHaveIt = sparkSize.nonEmpty && conf.getBoolean(EnabledKey, false)
    if (Overhead.inContainers(conf) && pool.bytes > 0 && !containersHaveIt) {
      throw new IllegalArgumentException(
        s"${Settings.Dgx.key}=dgx needs ${pool.bytes / MiB} MiB beyond the heap, but containers are sized before " +
          s"Firesteel starts. Add --conf $EnabledKey=true --conf $SizeKey=${pool.bytes / MiB}m."
      )
    }
    pool
  }

  private def fromGpus(conf: SparkConf, host: Host): PoolPlan = {
    val sharers = PoolPlan.executorsOnHost(conf, host)
    // A tenth stays for the system, and for what a JVM needs beyond its heap.
    def spare = host.memoryBytes / sharers * 9 / 10 - Overhead.heap(conf)
    val runsHere = Overhead.master(conf).startsWith("local")
    Settings.GpuMemory(conf) match {
      case Some(bytes) => third(bytes, Some(spare).filter(_ => runsHere))
      case None =>
        val room = Some(spare).filter(_ => !Overhead.inContainers(conf))
        detect(host) match {
          case None => third(host.memoryBytes / sharers, room.map(_ / 2))
          case Some(each) =>
            val assigned = conf.getOption("spark.executor.resource.gpu.amount").map(_.trim.toDouble).filter(_ > 0)
            third(assigned.fold(each.sum / sharers)(count => (each.min * count).toLong), room)
        }
    }
  }

  private def third(gpuBytes: Long, room: Option[Long]): PoolPlan = {
    val origin = s"a third of ${gpuBytes / MiB} MiB of GPU memory"
    room.filter(_ < gpuBytes / 3) match {
      case Some(bytes) => PoolPlan(math.max(bytes, 0) / MiB * MiB, s"all that this host can give towards $origin")
      case None => PoolPlan(gpuBytes / 3 / MiB * MiB, origin)
    }
  }

  /** Each GPU's bytes, or None where the GPU shares the system's memory. */
  private def detect(host: Host): Option[Seq[Long]] = {
    def refuse(why: String) = throw new IllegalArgumentException(
      s"${Settings.Dgx.key}=dgx found no GPU on the driver ($why). Set ${Settings.GpuMemory.key} to the GPU memory " +
        "that each executor has, such as 80g."
    )
    val lines = host.gpus.fold(refuse, _.map(_.trim))
    val sizes = lines.collect { case Mebibytes(size) => size.toLong * MiB }
    if (sizes.nonEmpty) Some(sizes)
    else if (lines.exists(SharesSystemMemory)) None
    else refuse(s"nvidia-smi printed '${lines.mkString(" ")}'")
  }
}
