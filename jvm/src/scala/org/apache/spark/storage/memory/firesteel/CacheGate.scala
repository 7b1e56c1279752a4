package org.apache.spark.storage.memory.firesteel

import java.util.concurrent.TimeUnit.SECONDS
import java.util.concurrent.atomic.AtomicBoolean
import java.util.concurrent.{ConcurrentHashMap, TimeoutException}

import scala.reflect.ClassTag

import dev.firesteel.governance.{Meter, VisitMeter}
import dev.firesteel.storage.{Build, DiskSpace, Releases, Residents}
import org.apache.spark.annotation.Private
import org.apache.spark.executor.DataReadMethod
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.{BlockManager, BlockResult, RDDBlockId, StorageLevel}
import org.apache.spark.{SparkException, TaskContext}
import org.slf4j.LoggerFactory

/** Every task's request for a cached partition passes here. Damage and a full disk become misses. */
@Private final class CacheGate private[firesteel] (
    blocks: BlockManager,
    residents: Residents,
    releases: Releases,
    space: DiskSpace,
    damage: Damage,
    peers: Option[PeerReads],
    meter: Meter,
    serializeAll: Boolean
) {
  import CacheGate._

  private val lostCheckpoints = new ConcurrentHashMap[RDDBlockId, DamagedBlock]

  /** The RDD has been unpersisted. */
  def forget(rdd: Int): Unit = lostCheckpoints.keySet.removeIf(_.rddId == rdd)

  def lostCheckpointCount: Int = lostCheckpoints.size

  /** Takes the arguments of Spark's `getOrElseUpdateRDDBlock`, of which later releases have one more. */
  def lookUp(arguments: Array[AnyRef]): Either[BlockResult, Iterator[Any]] = {
    val request = new Request(arguments)
    if (Option(TaskContext.get()).exists(task => releases.isStale(request.id.rddId, task.stageId()))) request.uncached
    else
      try {
        residents.touch(request.id)
        request.serveAndMeter
      } finally request.build.foreach(residents.endBuild(request.id, _))
  }

  private final class Request(arguments: Array[AnyRef]) {
    val id: RDDBlockId = arguments(1).asInstanceOf[RDDBlockId]
    var build: Option[Build] = None
    private var visit: Option[VisitMeter] = None

    private val level = arguments(2).asInstanceOf[StorageLevel] match {
      case plain if serializeAll && plain.deserialized =>
        StorageLevel(plain.useDisk, plain.useMemory, plain.useOffHeap, deserialized = false, plain.replication)
      case asked => asked
    }
    private val tag = arguments(3).asInstanceOf[ClassTag[Any]]
    private val compute = arguments(4).asInstanceOf[() => Iterator[Any]]
    private val isSealed = arguments.lift(5).contains(java.lang.Boolean.TRUE)
    private lazy val rdd = rddOf(compute)

    /** Unless it is known not to be one, since a checkpoint must never be left uncached. */
    private def isCheckpoint = rdd.forall(DriverView.isLocalCheckpoint)

    def uncached: Outcome = Right(records())

    def serveAndMeter: Outcome = {
      visit = meter.visit(id, isTable = tag.runtimeClass.getName == DriverView.TableRecord)
      visit.fold(serve(retries = 1)) { visit =>
        visit.during(serve(retries = 1)).left.map { block =>
          val areObjects = level.deserialized && block.readMethod == DataReadMethod.Memory
          new BlockResult(visit.reading(block.data, areObjects), block.readMethod, block.bytes)
        }
      }
    }

    private def serve(retries: Int): Outcome =
      try fromPeer.getOrElse(fromSpark)
      catch {
        case found: DamagedBlock if found.id == id =>
          if (isCheckpoint) lostCheckpoints.put(id, found)
          if (isDroppedSoon(found) && retries > 0) serve(retries - 1) else uncached
        case refusal: DiskRefused if refusal.id == id && !isCheckpoint =>
          build.flatMap(_.unstored).filter(_ => refusal.untouched).fold(uncached)(rest => Right(rest()))
      }

    private def isHere = blocks.blockInfoManager.get(id).nonEmpty

    private def fromPeer: Option[Outcome] =
      peers
        .filter(_ => !isHere && !isSealed && blocks.isRDDBlockVisible(id))
        .flatMap(_.read(id, tag) match {
          case Right(found) => found.map(Left(_))
          // Spark's own route would fetch the bad copy again.
          case Left(found) =>
            if (isCheckpoint) lostCheckpoints.put(id, found)
            blocks.putIterator(id, building(), level)(tag)
            Some(blocks.getLocalValues(id).fold(uncached)(Left(_)))
        })

    private def fromSpark: Outcome =
      if (!level.useMemory && !space.hasRoom && !isHere && !isCheckpoint) uncached
      else {
        val ours = arguments.updated(2, level).updated(4, () => building())
        GatedBlockManager.sparksLookUp(blocks, ours).asInstanceOf[Outcome]
      }

    private def building(): Iterator[Any] = {
      build = Some(residents.beginBuild(id, isCheckpoint))
      records()
    }

    private def records(): Iterator[Any] = Option(lostCheckpoints.get(id)) match {
      case Some(found) if rdd.exists(_.isCheckpointed) =>
        throw new SparkException(s"${found.getMessage}. It is a local checkpoint, which cannot be recomputed.", found)
      case _ => visit.fold(compute())(_.computing(compute))
    }
  }

  /** Another reader may hold the block for as long as its task runs. */
  private def isDroppedSoon(found: DamagedBlock): Boolean =
    try {
      damage.drop(found).get(2, SECONDS)
      true
    } catch { case _: TimeoutException => false }
}

private object CacheGate {
  type Outcome = Either[BlockResult, Iterator[Any]]

  /** Spark passes no RDD, but its function that computes the partition holds it. */
  private def rddOf(compute: AnyRef): Option[RDD[_]] = {
    val field = compute.getClass.getDeclaredFields.find(field => classOf[RDD[_]].isAssignableFrom(field.getType))
    if (field.isEmpty && !hasWarned.getAndSet(true)) {
      LoggerFactory
        .getLogger("dev.firesteel.Firesteel")
        .warn(
          "Firesteel cannot tell which blocks are local checkpoints on this Spark, so a full disk fails their tasks"
        )
    }
    field.map { holder =>
      holder.setAccessible(true)
      holder.get(compute).asInstanceOf[RDD[_]]
    }
  }

  private val hasWarned = new AtomicBoolean
}
