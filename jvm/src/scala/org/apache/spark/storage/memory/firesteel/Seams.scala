package org.apache.spark.storage.memory.firesteel

import java.lang.reflect.{Field, InvocationHandler, Proxy}
import java.util.concurrent.ConcurrentMap

import dev.firesteel.governance.Meter
import dev.firesteel.storage.{BlockFormat, BlockStore}
import org.apache.spark.annotation.Private
import org.apache.spark.memory.MemoryManager
import org.apache.spark.rdd.RDD
import org.apache.spark.serializer.Serializer
import org.apache.spark.storage.memory.MemoryStore
import org.apache.spark.storage.{BlockId, BlockManager, DiskStore}
import org.apache.spark.util.AccumulatorV2
import org.apache.spark.{MapOutputTrackerMaster, SparkConf, SparkContext, SparkEnv}

/** Every private field of Spark's core that Firesteel touches.
  *
  * The constructor finds them all, so on a Spark that does not fit it throws before any is written.
  */
@Private final class Seams(env: SparkEnv) {
  import Seams.field

  private val envSerializer = field(classOf[SparkEnv], "serializer")
  private val envSerializerManager = field(classOf[SparkEnv], "serializerManager")
  private val envBlockManager = field(classOf[SparkEnv], "blockManager")
  private val serializerManager = field(classOf[BlockManager], "serializerManager")
  private val memoryStore = field(classOf[BlockManager], "memoryStore")
  private val diskStore = field(classOf[BlockManager], "diskStore")
  private val reportedOffHeap = field(classOf[BlockManager], "maxOffHeapMemory")
  private val maxOffHeap = field(classOf[MemoryManager], "maxOffHeapMemory")
  private val offHeapStorage = field(classOf[MemoryManager], "offHeapStorageMemoryPool")
  private val accumulatorSide = field(classOf[AccumulatorV2[_, _]], "atDriverSide")
  private val pushedShuffles = field(classOf[MapOutputTrackerMaster], "pushBasedShuffleEnabled")
  private val diskSizes = field(classOf[DiskStore], "blockSizes")
  private val entries = field(classOf[MemoryStore], "entries")
  private val memoryState =
    entries +: Seq("onHeapUnrollMemoryMap", "offHeapUnrollMemoryMap").map(field(classOf[MemoryStore], _))

  // A form that we do not override would load, and quietly keep blocks on the heap.
  for (put <- classOf[MemoryStore].getMethods if put.getName.matches("put(Bytes|IteratorAs[A-Za-z]+)")) {
    classOf[NativeMemoryStore].getDeclaredMethod(put.getName, put.getParameterTypes: _*)
  }

  require(GatedBlockManager.generated != null)

  private val blocks = env.blockManager

  def conf: SparkConf = env.conf

  val mail: TaskMail = new TaskMail(accumulatorSide)

  def poolBytes: Long = maxOffHeap.getLong(env.memoryManager)

  /** Only for the driver. */
  def tracksPushedShuffles: Boolean = pushedShuffles.getBoolean(env.mapOutputTracker)

  /** Spark 3.5 builds the driver's memory manager before any plugin can give it a pool. */
  def ensurePool(bytes: Long): Unit = if (env.memoryManager != null && poolBytes == 0) {
    maxOffHeap.setLong(env.memoryManager, bytes)
    reportedOffHeap.setLong(blocks, bytes)
    val pool = offHeapStorage.get(env.memoryManager)
    pool.getClass.getMethod("incrementPoolSize", classOf[Long]).invoke(pool, Long.box(bytes))
  }

  def installSerializer(serializer: Serializer, format: BlockFormat): Unit = {
    val manager = new BlockSerializerManager(env, serializer, format)
    envSerializer.set(env, serializer)
    envSerializerManager.set(env, manager)
    serializerManager.set(blocks, manager)
  }

  def installStores(store: BlockStore, meter: Meter, options: Caches.Options): Caches = {
    def table(part: Field, owner: AnyRef) = part.get(owner).asInstanceOf[java.util.Map[BlockId, AnyRef]]
    // Reading the old store first also keeps a lazy initialiser from overwriting ours.
    val (listed, sizes) = (table(entries, blocks.memoryStore), table(diskSizes, blocks.diskStore))
    val caches = new Caches(env, blocks, store, meter, poolBytes, options, listed, sizes)
    diskStore.set(blocks, adopt(Seq(diskSizes), blocks.diskStore, caches.diskStore))
    memoryStore.set(blocks, adopt(memoryState, blocks.memoryStore, caches.memoryStore))
    env.memoryManager.setMemoryStore(caches.memoryStore)
    envBlockManager.set(env, GatedBlockManager(blocks, caches.gate))
    caches
  }

  /** Calls `changed` on the thread that persists or unpersists an RDD. Spark has no event for the former. */
  def watchPersisted(spark: SparkContext)(changed: (Int, Option[RDD[_]]) => Unit): Unit = {
    val table = field(spark.persistentRdds.getClass, "underlying")
    val rdds = table.get(spark.persistentRdds).asInstanceOf[ConcurrentMap[AnyRef, RDD[_]]]
    val watcher: InvocationHandler = { (_, method, arguments) =>
      val result = method.invoke(rdds, Option(arguments).getOrElse(Array.empty[AnyRef]): _*)
      if (Set("put", "remove", "compute")(method.getName))
        changed(Int.unbox(arguments(0)), Option[RDD[_]](rdds.get(arguments(0))))
      result
    }
    table.set(
      spark.persistentRdds,
      Proxy.newProxyInstance(getClass.getClassLoader, Array(classOf[ConcurrentMap[_, _]]), watcher)
    )
  }

  /** An executor is known to its peers before plugins start, so the old store may hold replicas. */
  private def adopt[T](state: Seq[Field], old: AnyRef, replacement: T): T = {
    state.foreach(part => part.set(replacement, part.get(old)))
    replacement
  }
}

@Private object Seams {
  def field(owner: Class[_], name: String): Field = {
    // Scala prefixes a private field's name with its class's if an inner class uses it.
    val found = owner.getDeclaredFields
      .find(field => field.getName == name || field.getName.endsWith("$$" + name))
      .getOrElse(throw new NoSuchFieldException(s"${owner.getName}.$name"))
    found.setAccessible(true)
    found
  }
}
