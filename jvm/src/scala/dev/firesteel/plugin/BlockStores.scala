package dev.firesteel.plugin

import dev.firesteel.conf.Overhead
import dev.firesteel.ffi.{NativeStore, StoreUsage}
import dev.firesteel.store.disk.{CheckedFiles, DiskSpace, MappedDiskStore}
import dev.firesteel.store.eviction.{BlockEvictor, NativePool}
import dev.firesteel.store.files.{FolderHosts, FolderQuestions}
import dev.firesteel.store.gate.{BlockManagerProxy, CacheGate, StoreMessages}
import dev.firesteel.store.memory.{BlockUnroller, NativeMemoryStore}
import dev.firesteel.store.recovery.{DamagedBlocks, PeerReads}
import dev.firesteel.store.{BlockBuilds, BlockFormat, BlockObserver, TaskResources}
import org.apache.spark.SparkEnv
import org.apache.spark.storage.memory.firesteel.{BlockManagerAccess, CoreInternals}

/** Builds the parts that keep one JVM's cached blocks, and puts them in the place of Spark's. */
private[firesteel] final class BlockStores(
    env: SparkEnv,
    internals: CoreInternals,
    format: BlockFormat,
    observer: BlockObserver
) {
  @volatile private var tellDriver: AnyRef => Unit = (_ => ())

  private val blocks = new BlockManagerAccess(env, internals.blocks)
  private val native = new NativeStore(internals.poolBytes)
  private val tasks = new TaskResources
  private val builds = new BlockBuilds(env.conf)
  private val space = new DiskSpace(env.conf)
  private val damaged = new DamagedBlocks(blocks.manager, format)
  private val files = new CheckedFiles(blocks, native, format, tasks, damaged)
  private val disk = new MappedDiskStore(blocks, internals.diskEntries, files, space, builds)
  private val evictor = new BlockEvictor(blocks, disk, observer)
  private val pool = new NativePool(blocks, native, builds, space, evictor)
  private val unroller = new BlockUnroller(native, format, tasks)
  private val memory =
    new NativeMemoryStore(blocks, internals.memoryEntries, format, unroller, builds, pool, evictor, disk)

  private val gate = {
    val peers =
      if (Overhead.isLocal(env.conf)) None
      else Some(new PeerReads(blocks, format, id => tellDriver(StoreMessages.Inspect(id))))
    new CacheGate(blocks, internals, builds, unroller, pool, space, damaged, peers, observer)
  }

  def install(proxy: BlockManagerProxy): Unit = {
    val gated = proxy.around(blocks.manager, gate)
    internals.replaceStores(memory, disk)
    internals.replaceBlockManager(gated)
  }

  /** Lets the driver's `OrphanSweeper` reach this executor. */
  def connect(askDriver: AnyRef => Any): Unit = {
    val endpoint = blocks.listen("Firesteel") {
      case StoreMessages.Inspect(suspect) => damaged.inspect(suspect)
      case StoreMessages.Unpersisted((rdd, lastStage)) => gate.forget(rdd, lastStage)
    }
    tellDriver = (message => askDriver(message))
    tellDriver(StoreMessages.Register(blocks.executorId -> endpoint))
  }

  /** Lets the driver ask what the file cache holds on this machine. */
  def offerFolder(): Unit =
    tellDriver(
      FolderHosts.Register(
        (blocks.executorId, blocks.manager.blockManagerId.host, blocks.listen("FiresteelFiles")(FolderQuestions.answer))
      )
    )

  def usage: StoreUsage = native.usage
  def blocksStored: Long = unroller.blocksStored
  def lostCheckpointCount: Int = gate.lostCheckpointCount

  def close(): Unit = {
    damaged.close()
    pool.close()
    native.close()
  }
}
