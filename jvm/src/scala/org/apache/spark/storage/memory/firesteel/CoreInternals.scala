package org.apache.spark.storage.memory.firesteel

import java.io.{ByteArrayOutputStream, OutputStream}
import java.lang.reflect.{Field, InvocationTargetException, Method}
import java.util.concurrent.ThreadFactory

import scala.util.Try

import org.apache.spark.annotation.Private
import org.apache.spark.memory.{MemoryManager, TaskMemoryManager}
import org.apache.spark.rdd.{LocalRDDCheckpointData, RDD}
import org.apache.spark.serializer.{Serializer, SerializerManager}
import org.apache.spark.storage.memory.MemoryStore
import org.apache.spark.storage.{BlockData, BlockId, BlockManager, DiskStore}
import org.apache.spark.ui.UIUtils
import org.apache.spark.util.{AccumulatorV2, CompletionIterator, ThreadUtils, Utils}
import org.apache.spark.{MapOutputTrackerMaster, SparkContext, SparkEnv, TaskContext}

/** The parts of Spark's core that Firesteel reaches by reflection.
  *
  * The constructor finds them all, so on a Spark that does not fit it throws before anything is changed.
  */
@Private final class CoreInternals(env: SparkEnv) {
  import CoreInternals._

  private val envSerializer = field(classOf[SparkEnv], "serializer")
  private val envSerializerManager = field(classOf[SparkEnv], "serializerManager")
  private val envBlockManager = field(classOf[SparkEnv], "blockManager")
  private val serializerManager = field(classOf[BlockManager], "serializerManager")
  private val memoryStore = field(classOf[BlockManager], "memoryStore")
  private val diskStore = field(classOf[BlockManager], "diskStore")
  private val reportedOffHeap = field(classOf[BlockManager], "maxOffHeapMemory")
  private val maxOffHeap = field(classOf[MemoryManager], "maxOffHeapMemory")
  private val offHeapPools =
    Seq("offHeapStorageMemoryPool", "offHeapExecutionMemoryPool").map(field(classOf[MemoryManager], _))
  private val poolSize = field(offHeapPools.head.getType.getSuperclass, "_poolSize")
  private val pushedShuffles = field(classOf[MapOutputTrackerMaster], "pushBasedShuffleEnabled")
  private val diskSizes = field(classOf[DiskStore], "blockSizes")
  private val entries = field(classOf[MemoryStore], "entries")
  private val unrolling = Seq("onHeapUnrollMemoryMap", "offHeapUnrollMemoryMap").map(field(classOf[MemoryStore], _))
  private[firesteel] val accumulatorSide = field(classOf[AccumulatorV2[_, _]], "atDriverSide")
  private val completingIterator = field(classOf[CompletionIterator[_, _]], "iter")

  /** Through which every task asks for a cached partition. Later releases give it one more parameter. */
  val getOrElseUpdate: Method = {
    val usual = Seq("long", "RDDBlockId", "StorageLevel", "ClassTag", "Function0")
    methods(classOf[BlockManager], "getOrElseUpdateRDDBlock")
      .find(method => Seq(usual, usual :+ "boolean").contains(method.getParameterTypes.toSeq.map(_.getSimpleName)))
      .getOrElse(throw new NoSuchMethodException("BlockManager.getOrElseUpdateRDDBlock"))
  }

  // A form that we do not override would load, and quietly keep blocks on the heap.
  for (put <- methods(classOf[MemoryStore], "put(Bytes|IteratorAs[A-Za-z]+)")) {
    classOf[OpenMemoryStore].getDeclaredMethod(put.getName, put.getParameterTypes: _*)
  }

  /** Spark's own, also after `replaceBlockManager`. */
  val blocks: BlockManager = env.blockManager

  def poolBytes: Long = maxOffHeap.getLong(env.memoryManager)

  /** Only for the driver. */
  def tracksPushedShuffles: Boolean = pushedShuffles.getBoolean(env.mapOutputTracker)

  // Reading a store through its getter first also keeps a lazy initialiser from overwriting ours.
  def memoryEntries: java.util.Map[BlockId, AnyRef] = mapIn(entries, blocks.memoryStore)
  def diskEntries: java.util.Map[BlockId, AnyRef] = mapIn(diskSizes, blocks.diskStore)

  /** The iterator inside the one that releases a block's lock, or else `records` itself. */
  def wrappedBy(records: Iterator[Any]): AnyRef =
    if (records.isInstanceOf[CompletionIterator[_, _]]) completingIterator.get(records) else records

  def callGetOrElseUpdate(arguments: Array[AnyRef]): AnyRef =
    try getOrElseUpdate.invoke(blocks, arguments: _*)
    catch { case thrown: InvocationTargetException => throw thrown.getCause }

  /** Only for a pool that execution does not share. */
  def resizePool(bytes: Long): Unit = env.memoryManager.synchronized {
    maxOffHeap.setLong(env.memoryManager, bytes)
    reportedOffHeap.setLong(blocks, bytes)
    val sizes = Seq(math.max(bytes, env.memoryManager.offHeapStorageMemoryUsed), 0L)
    for ((pool, size) <- offHeapPools.zip(sizes)) poolSize.setLong(pool.get(env.memoryManager), size)
  }

  /** Spark 3.5 builds the driver's memory manager before any plugin can give it a pool. */
  def ensurePool(bytes: Long): Unit = if (env.memoryManager != null && poolBytes == 0) resizePool(bytes)

  def replaceSerializer(serializer: Serializer, manager: SerializerManager): Unit = {
    envSerializer.set(env, serializer)
    envSerializerManager.set(env, manager)
    serializerManager.set(blocks, manager)
  }

  /** The new stores take over the old ones' lists, since peers can send replicas before plugins start. */
  def replaceStores(memory: MemoryStore, disk: DiskStore): Unit = {
    diskSizes.set(disk, diskEntries)
    diskStore.set(blocks, disk)
    for (list <- entries +: unrolling) list.set(memory, list.get(blocks.memoryStore))
    memoryStore.set(blocks, memory)
    env.memoryManager.setMemoryStore(memory)
  }

  def replaceBlockManager(proxy: BlockManager): Unit = envBlockManager.set(env, proxy)

  private def mapIn(list: Field, owner: AnyRef) = list.get(owner).asInstanceOf[java.util.Map[BlockId, AnyRef]]
}

@Private object CoreInternals {

  /** The private buffer of the shuffle writer that flushes every record, in earlier and in later releases. */
  private val ShuffleBuffers = Set(
    "org.apache.spark.shuffle.sort.UnsafeShuffleWriter$MyByteArrayOutputStream",
    "org.apache.spark.util.ExposedBufferByteArrayOutputStream"
  )

  /** Only the releases that have this method ever ask for it. */
  private val ToNettyForSsl = methods(classOf[BlockData], "toNettyForSsl").headOption

  def field(owner: Class[_], name: String): Field = {
    // Scala prefixes a private field's name with its class's if an inner class uses it.
    val found = owner.getDeclaredFields
      .find(field => field.getName == name || field.getName.endsWith("$$" + name))
      .getOrElse(throw new NoSuchFieldException(s"${owner.getName}.$name"))
    found.setAccessible(true)
    found
  }

  private def methods(owner: Class[_], pattern: String): Seq[Method] =
    owner.getMethods.toSeq.filter(_.getName.matches(pattern))

  /** Only the ledger needs these two. */
  def persistedRdds(spark: SparkContext): Field = field(spark.persistentRdds.getClass, "underlying")
  def pageHeader: Method = longest(UIUtils.getClass, "headerSparkPage")

  private[firesteel] def putIteratorAsBytes: Method = longest(classOf[MemoryStore], "putIteratorAsBytes")

  /** Later releases add parameters to these methods. */
  private def longest(owner: Class[_], name: String) = methods(owner, name)
    .sortBy(_.getParameterCount)
    .lastOption
    .getOrElse(throw new NoSuchMethodException(s"${owner.getName}.$name"))

  /** Firesteel can do without these two, but works less well. */
  def hasShuffleBuffer: Boolean = ShuffleBuffers.exists(name => Try(Class.forName(name)).isSuccess)
  def passesRdd: Boolean =
    methods(classOf[RDD[_]], ".anonfun.getOrCompute.*").exists(_.getParameterTypes.contains(classOf[RDD[_]]))

  /** Spark passes no RDD with a request for a block, but its function that computes the partition holds it. */
  def rddIn(compute: () => Iterator[Any]): Option[RDD[_]] =
    compute.getClass.getDeclaredFields.find(field => classOf[RDD[_]].isAssignableFrom(field.getType)).map { holder =>
      holder.setAccessible(true)
      holder.get(compute).asInstanceOf[RDD[_]]
    }

  def isShuffleBuffer(out: OutputStream): Boolean =
    out.isInstanceOf[ByteArrayOutputStream] && ShuffleBuffers(out.getClass.getName)

  def toNettyForSsl(data: BlockData): AnyRef = ToNettyForSsl.get.invoke(data)

  def isLocalCheckpoint(rdd: RDD[_]): Boolean = rdd.checkpointData.exists(_.isInstanceOf[LocalRDDCheckpointData[_]])
  def memoryOf(task: TaskContext): TaskMemoryManager = task.taskMemoryManager()
  def joinTask(task: TaskContext): Unit = TaskContext.setTaskContext(task)
  def recordClass(rdd: RDD[_]): String = rdd.elementClassTag.runtimeClass.getName
  def bytesToString(bytes: Long): String = Utils.bytesToString(bytes)
  def daemonThreads(name: String): ThreadFactory = ThreadUtils.namedThreadFactory(name)
}
