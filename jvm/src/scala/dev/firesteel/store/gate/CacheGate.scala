package dev.firesteel.store.gate

import java.util.concurrent.TimeUnit.SECONDS
import java.util.concurrent.{ConcurrentHashMap, TimeoutException}

import scala.reflect.ClassTag

import dev.firesteel.store.disk.{DiskRefusedException, DiskSpace}
import dev.firesteel.store.eviction.NativePool
import dev.firesteel.store.recovery.{DamagedBlockException, DamagedBlocks, PeerReads}
import dev.firesteel.store.{BlockBuild, BlockBuilds, BlockObserver, CurrentRequest, RequestObserver}
import org.apache.spark.executor.DataReadMethod
import org.apache.spark.storage.memory.firesteel.SparkTypes.BlockResult
import org.apache.spark.storage.memory.firesteel.{BlockManagerAccess, CoreInternals}
import org.apache.spark.storage.{RDDBlockId, StorageLevel}
import org.apache.spark.{SparkException, TaskContext}

/** Every task's request for a cached partition passes here. Damage and a full disk become misses.
  *
  * @param askSpark Spark's own `getOrElseUpdateRDDBlock`
  * @param serializeAll whether the levels that ask for objects go to native memory as well
  */
private[firesteel] final class CacheGate(
    blocks: BlockManagerAccess,
    askSpark: Array[AnyRef] => AnyRef,
    builds: BlockBuilds,
    pool: NativePool,
    space: DiskSpace,
    damaged: DamagedBlocks,
    peers: Option[PeerReads],
    observer: BlockObserver,
    serializeAll: Boolean
) {
  private type Outcome = Either[BlockResult, Iterator[Any]]

  private val unpersisted = new UnpersistedRdds
  private val lostCheckpoints = new ConcurrentHashMap[RDDBlockId, DamagedBlockException]

  /** The RDD has been unpersisted. `lastStage` is the last one that began before that. */
  def forget(rdd: Int, lastStage: Int): Unit = {
    unpersisted.add(rdd, lastStage)
    pool.forget(rdd)
    lostCheckpoints.keySet.removeIf(_.rddId == rdd)
  }

  def lostCheckpointCount: Int = lostCheckpoints.size

  /** Takes the arguments of Spark's `getOrElseUpdateRDDBlock`, of which later releases have one more. */
  def lookUp(arguments: Array[AnyRef]): Either[BlockResult, Iterator[Any]] = {
    val request = new Request(arguments)
    if (Option(TaskContext.get()).exists(task => unpersisted.isStale(request.id.rddId, task.stageId())))
      request.uncached
    else
      try {
        pool.touch(request.id)
        request.serveObserved
      } finally request.build.foreach(builds.end(request.id, _))
  }

  private final class Request(arguments: Array[AnyRef]) {
    val id: RDDBlockId = arguments(1).asInstanceOf[RDDBlockId]
    var build: Option[BlockBuild] = None
    private var observed: Option[RequestObserver] = None

    private val level = arguments(2).asInstanceOf[StorageLevel] match {
      case plain if serializeAll && plain.deserialized =>
        StorageLevel(plain.useDisk, plain.useMemory, plain.useOffHeap, deserialized = false, plain.replication)
      case asked => asked
    }
    private val tag = arguments(3).asInstanceOf[ClassTag[Any]]
    private val compute = arguments(4).asInstanceOf[() => Iterator[Any]]
    private val isSealed = arguments.lift(5).contains(java.lang.Boolean.TRUE)
    private lazy val rdd = CoreInternals.rddIn(compute)

    /** Unless it is known not to be one, since a checkpoint must never be left uncached. */
    private def isCheckpoint = rdd.forall(CoreInternals.isLocalCheckpoint)

    def uncached: Outcome = Right(records())

    def serveObserved: Outcome = {
      observed = observer.requested(id, isDataFrame = tag.runtimeClass.getName == CoreInternals.CachedBatchClass)
      observed.fold(serve(retries = 1)) { request =>
        CurrentRequest.observed(request)(serve(retries = 1)).left.map { block =>
          val areObjects = level.deserialized && block.readMethod == DataReadMethod.Memory
          new BlockResult(request.reading(block.data, areObjects), block.readMethod, block.bytes)
        }
      }
    }

    private def serve(retries: Int): Outcome =
      try fromPeer.getOrElse(fromSpark)
      catch {
        case found: DamagedBlockException if found.id == id =>
          if (isCheckpoint) lostCheckpoints.put(id, found)
          if (isDroppedSoon(found) && retries > 0) serve(retries - 1) else uncached
        case refusal: DiskRefusedException if refusal.id == id && !isCheckpoint =>
          build.flatMap(_.unstored).filter(_ => refusal.untouched).fold(uncached)(rest => Right(rest()))
      }

    private def isHere = blocks.levelOf(id).nonEmpty

    private def fromPeer: Option[Outcome] =
      peers
        .filter(_ => !isHere && !isSealed && blocks.isVisible(id))
        .flatMap(_.read(id, tag) match {
          case Right(found) => found.map(Left(_))
          // Spark's own route would fetch the bad copy again.
          case Left(found) =>
            if (isCheckpoint) lostCheckpoints.put(id, found)
            blocks.manager.putIterator(id, building(), level)(tag)
            Some(blocks.manager.getLocalValues(id).fold(uncached)(Left(_)))
        })

    private def fromSpark: Outcome =
      if (!level.useMemory && !space.hasRoom && !isHere && !isCheckpoint) uncached
      else {
        val ours = arguments.updated(2, level).updated(4, () => building())
        askSpark(ours).asInstanceOf[Outcome]
      }

    private def building(): Iterator[Any] = {
      build = Some(builds.begin(id, isCheckpoint))
      records()
    }

    private def records(): Iterator[Any] = Option(lostCheckpoints.get(id)) match {
      case Some(found) if rdd.exists(_.isCheckpointed) =>
        throw new SparkException(s"${found.getMessage}. It is a local checkpoint, which cannot be recomputed.", found)
      case _ => observed.fold(compute())(_.computing(compute))
    }
  }

  /** Another reader may hold the block for as long as its task runs. */
  private def isDroppedSoon(found: DamagedBlockException): Boolean =
    try {
      damaged.drop(found).get(2, SECONDS)
      true
    } catch { case _: TimeoutException => false }
}
