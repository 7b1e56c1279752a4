package dev.firesteel.plugin

import dev.firesteel.conf.Overhead.{heap, inContainers, isLocal, master}
import dev.firesteel.conf.{Overhead, Settings}
import dev.firesteel.util.Lack
import org.apache.spark.SparkConf

/** The size of each executor's native pool, and the reason for it. See docs/memory.md. */
private[firesteel] final case class PoolPlan(bytes: Long, origin: String, lacksRoom: Boolean = false) {
  override def toString: String =
    if (bytes > 0) s"a native pool of ${PoolPlan.sizeOf(bytes)} for each executor ($origin)"
    else if (lacksRoom) s"no native pool ($origin), so blocks stay on the heap. Lower the heap to make room for one"
    else s"no native pool ($origin), so blocks stay on the heap. Set ${Settings.Memory.key} to move them off it"

  /** For an application whose executors turn out to have no pool. None if the user has asked for that. */
  def lackIn(conf: SparkConf): Option[Lack] = {
    val heapKey = if (isLocal(conf)) "spark.driver.memory" else "spark.executor.memory"
    val smaller = s"Lower the heap, which caches then no longer need: --conf $heapKey=${heap(conf) / 2 >> 20}m."
    if (lacksRoom) Some(Lack(origin, smaller))
    else if (bytes > 0) Some(Lack("each executor's heap nearly fills its machine or container", smaller))
    else if (origin != PoolPlan.Unsized) None
    else {
      val wanted = PoolPlan.likeHeap(conf).bytes
      Some(
        Lack(
          origin,
          s"Add --conf ${Settings.Memory.key}=${wanted >> 20}m --conf ${Overhead.Key}=${PoolPlan.overheadFor(wanted, conf)}m."
        )
      )
    }
  }
}

private[firesteel] object PoolPlan {
  val SizeKey = "spark.memory.offHeap.size"
  val EnabledKey = "spark.memory.offHeap.enabled"
  val MiB: Long = 1L << 20

  private val Unsized = "containers were not sized for one"

  // What Spark keeps back from the heap.
  private val ReservedHeap = 300 * MiB

  /** What a standalone worker leaves to itself and the system. */
  private val WorkerBytes = 1024 * MiB

  private val LocalCluster = """local-cluster\[\s*(\d+).*""".r

  /** As the driver sees it, on `host`. */
  def apply(conf: SparkConf, host: Host): PoolPlan = {
    val sparkSize = conf.getSizeAsBytes(SizeKey, "0")
    if (conf.getBoolean(EnabledKey, false)) PoolPlan(sparkSize, s"$SizeKey, shared with execution")
    else
      Settings.Memory(conf) match {
        case Some(bytes) => withinOverhead(conf, PoolPlan(bytes, Settings.Memory.key))
        // Containers grow by this size only while it is enabled.
        case None if sparkSize > 0 => withinOverhead(conf, PoolPlan(sparkSize, SizeKey))
        case None if inContainers(conf) => PoolPlan(0, Unsized)
        case None if isLocal(conf) => withinHost(conf, host.memoryBytes)
        case None => likeHeap(conf)
      }
  }

  /** The driver cannot see an executor's machine or container, so the executor fits a default pool to it. */
  def onExecutor(conf: SparkConf, host: Host): Option[PoolPlan] = {
    val planned = conf.getSizeAsBytes(SizeKey, "0")
    val isDefault =
      !conf.getBoolean(EnabledKey, false) && Settings.Memory(conf).isEmpty && planned == likeHeap(conf).bytes
    lazy val fitted = withinHost(conf, (host.memoryBytes - WorkerBytes) / executorsOnHost(conf, host))
    if (isDefault && fitted.bytes < planned) Some(fitted) else None
  }

  def executorsOnHost(conf: SparkConf, host: Host): Int = master(conf) match {
    case LocalCluster(workers) => workers.toInt
    case _ if isLocal(conf) => 1
    case _ => math.max(host.cores / conf.getInt("spark.executor.cores", host.cores), 1)
  }

  private def likeHeap(conf: SparkConf): PoolPlan = {
    val storage = (heap(conf) - ReservedHeap) * conf.getDouble("spark.memory.fraction", 0.6)
    PoolPlan(
      math.max(storage.toLong / MiB, 0) * MiB,
      s"what the heap could cache; set ${Settings.Memory.key} to change it"
    )
  }

  /** Beside its heap, a JVM and its Python workers are left the two fifths that Kubernetes gives them by default. */
  private def withinHost(conf: SparkConf, limit: Long): PoolPlan = {
    val usual = likeHeap(conf)
    val spare = (limit - heap(conf) - math.max(heap(conf) * 2 / 5, 512 * MiB)) / MiB * MiB
    val room =
      s"the heap takes ${sizeOf(heap(conf))} of the ${sizeOf(math.max(limit, 0))} that its machine or container has for it"
    if (spare >= usual.bytes) usual
    // A much smaller pool would cache less than the heap does.
    else if (spare >= usual.bytes / 2) PoolPlan(spare, s"all that is spare, since $room")
    else PoolPlan(0, room, lacksRoom = true)
  }

  private def sizeOf(bytes: Long): String = if (bytes < MiB) s"${(bytes + 1023) >> 10} KiB" else s"${bytes / MiB} MiB"

  /** In MiB. */
  private def overheadFor(pool: Long, conf: SparkConf): Long =
    (pool + math.max(Overhead.usual(conf), Overhead.Least) + MiB - 1) / MiB

  private def withinOverhead(conf: SparkConf, pool: PoolPlan): PoolPlan = {
    lazy val overhead = Overhead.of(conf)
    if (inContainers(conf) && pool.bytes > 0 && overhead < pool.bytes + Overhead.Least) {
      val enough = overheadFor(pool.bytes, conf)
      throw new IllegalArgumentException(
        s"${pool.origin} asks for ${sizeOf(pool.bytes)}, but containers have only ${overhead / MiB} MiB " +
          s"beyond the heap, and would be killed. Add --conf ${Overhead.Key}=${enough}m."
      )
    }
    pool
  }
}
