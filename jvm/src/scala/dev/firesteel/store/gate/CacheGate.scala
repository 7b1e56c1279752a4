package dev.firesteel.store.gate

import java.util.concurrent.TimeUnit.SECONDS
import java.util.concurrent.{ConcurrentHashMap, TimeoutException}

import scala.reflect.ClassTag

import dev.firesteel.conf.Settings
import dev.firesteel.store.disk.{DiskRefusedException, DiskSpace}
import dev.firesteel.store.eviction.NativePool
import dev.firesteel.store.memory.BlockUnroller
import dev.firesteel.store.recovery.{DamagedBlockException, DamagedBlocks, PeerReads}
import dev.firesteel.store.{
  AutomaticRDD,
  BlockBuild,
  BlockBuilds,
  BlockFormat,
  BlockObserver,
  CurrentRequest,
  RequestObserver,
  RunIterator
}
import org.apache.spark.executor.DataReadMethod
import org.apache.spark.storage.memory.firesteel.SparkTypes.BlockResult
import org.apache.spark.storage.memory.firesteel.{BlockManagerAccess, CoreInternals}
import org.apache.spark.storage.{RDDBlockId, StorageLevel}
import org.apache.spark.{SparkException, TaskContext}

/** Every task's request for a cached partition passes here. Damage and a full disk become misses. */
private[firesteel] final class CacheGate(
    blocks: BlockManagerAccess,
    internals: CoreInternals,
    builds: BlockBuilds,
    unroller: BlockUnroller,
    pool: NativePool,
    space: DiskSpace,
    damaged: DamagedBlocks,
    peers: Option[PeerReads],
    observer: BlockObserver
) {
  private type Outcome = Either[BlockResult, Iterator[Any]]

  /** Whether the levels that ask for objects go to native memory as well. */
  private val serializeAll = Settings.RddCache(blocks.conf) && unroller.hasPool
  private val unpersisted = new UnpersistedRdds
  private val lostCheckpoints = new ConcurrentHashMap[RDDBlockId, DamagedBlockException]

  /** The RDD has been unpersisted. `lastStage` is the last one that began before that. */
  def forget(rdd: Int, lastStage: Int): Unit = {
    unpersisted.add(rdd, lastStage)
    pool.forget(rdd)
    unroller.forget(rdd)
    lostCheckpoints.keySet.removeIf(_.rddId == rdd)
  }

  def lostCheckpointCount: Int = lostCheckpoints.size

  /** Takes the arguments of Spark's `getOrElseUpdateRDDBlock`, of which later releases have one more. */
  def lookUp(arguments: Array[AnyRef]): Either[BlockResult, Iterator[Any]] = {
    val request = new Request(arguments)
    if (request.isStale) request.uncached
    else
      try {
        pool.touch(request.id, request.isAutomatic)
        request.serveObserved
      } finally request.endBuild()
  }

  private final class Request(arguments: Array[AnyRef]) {
    val id: RDDBlockId = arguments(1).asInstanceOf[RDDBlockId]
    private val task = TaskContext.get()
    private var build: Option[BlockBuild] = None
    private var observed: Option[RequestObserver] = None

    private val level = arguments(2).asInstanceOf[StorageLevel] match {
      case plain if serializeAll && plain.deserialized =>
        StorageLevel(plain.useDisk, plain.useMemory, plain.useOffHeap, deserialized = false, plain.replication)
      case asked => asked
    }
    private val tag = arguments(3).asInstanceOf[ClassTag[Any]]
    private val compute = arguments(4).asInstanceOf[() => Iterator[Any]]
    private val isSealed = arguments.lift(5).contains(java.lang.Boolean.TRUE)
    private val isDataFrame = tag.runtimeClass.getName == BlockFormat.CachedBatchClass
    private lazy val rdd = CoreInternals.rddIn(compute)

    /** Unless it is known not to be one, since a checkpoint must never be left uncached. */
    private def isCheckpoint = rdd.forall(CoreInternals.isLocalCheckpoint)

    def isAutomatic: Boolean = isDataFrame && rdd.exists(AutomaticRDD.feeds)

    def isStale: Boolean = task != null && unpersisted.isStale(id.rddId, task.stageId())

    def endBuild(): Unit = build.foreach(builds.end(id, _))

    def uncached: Outcome = Right(records())

    def serveObserved: Outcome = {
      observed = observer.requested(id, isDataFrame)
      observed.fold(serve(retries = 1))(CurrentRequest.observed(_)(serve(retries = 1))).left.map(reading)
    }

    private def reading(block: BlockResult): BlockResult = {
      val (records, areObjects) = (inRuns(block.data), level.deserialized && block.readMethod == DataReadMethod.Memory)
      new BlockResult(observed.fold(records)(_.reading(records, areObjects)), block.readMethod, block.bytes)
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
        internals.callGetOrElseUpdate(ours).asInstanceOf[Outcome]
      }

    private def building(): Iterator[Any] = {
      if (build.isEmpty) build = Some(builds.begin(id, isCheckpoint))
      records()
    }

    private def records(): Iterator[Any] = Option(lostCheckpoints.get(id)) match {
      case Some(found) if rdd.exists(_.isCheckpointed) =>
        throw new SparkException(s"${found.getMessage}. It is a local checkpoint, which cannot be recomputed.", found)
      case _ => observed.fold(compute())(_.computing(compute, areObjects = level.deserialized))
    }
  }

  /** Spark wraps a block's records only to release its lock at their end, which need not cost a call for each. */
  private def inRuns(records: Iterator[Any]): Iterator[Any] =
    internals.wrappedBy(records) match {
      case runs: RunIterator =>
        new RunIterator({ () =>
          val run = runs.nextRun()
          if (run == null) records.hasNext
          run
        })
      case _ => records
    }

  /** Another reader may hold the block for as long as its task runs. */
  private def isDroppedSoon(found: DamagedBlockException): Boolean =
    try {
      damaged.drop(found).get(2, SECONDS)
      true
    } catch { case _: TimeoutException => false }
}
