package org.apache.spark.storage.memory.firesteel

import java.io.File

import dev.firesteel.governance.Meter
import dev.firesteel.storage.{BlockStore, DiskSpace, Releases, Residents}
import org.apache.spark.SparkEnv
import org.apache.spark.annotation.Private
import org.apache.spark.rpc.{RpcEndpoint, RpcEnv}
import org.apache.spark.storage.{BlockId, BlockManager, RDDBlockId}

/** The parts that keep one JVM's cached blocks. */
@Private final class Caches private[firesteel] (
    env: SparkEnv,
    blocks: BlockManager,
    store: BlockStore,
    meter: Meter,
    poolBytes: Long,
    options: Caches.Options,
    listed: java.util.Map[BlockId, AnyRef],
    sizes: java.util.Map[BlockId, AnyRef]
) {
  private val space = new DiskSpace(env.conf)
  private val damage = new Damage(blocks)
  private val releases = new Releases
  private val evictions = new Evictions(blocks, meter)
  private val encrypted = env.securityManager.getIOEncryptionKey().nonEmpty
  private val residents: Residents =
    new Residents(
      env.conf,
      poolBytes,
      space,
      new SparkLandlord(blocks, env.memoryManager, evictions, encrypted, claimFile)
    )
  @volatile private var tellDriver: AnyRef => Unit = (_ => ())

  private[firesteel] val diskStore =
    new MappedDiskStore(blocks, env.securityManager, sizes, store, space, damage, buildOf)

  private[firesteel] val memoryStore =
    new NativeMemoryStore(blocks, env.memoryManager, store, residents, evictions, diskStore, listed)

  private[firesteel] val gate = {
    val peers =
      Some(new PeerReads(blocks, store.format, id => tellDriver(Executors.Inspect(id)))).filter(_ => options.hasPeers)
    new CacheGate(blocks, residents, releases, space, damage, peers, meter, options.serializeAll && store.hasPool)
  }

  /** Lets the driver's [[Executors]] reach this executor. */
  def connect(ask: AnyRef => Any): Unit = {
    val endpoint = new RpcEndpoint {
      override val rpcEnv: RpcEnv = env.rpcEnv

      override def receive: PartialFunction[Any, Unit] = {
        case Executors.Inspect(suspect) =>
          damage.inspect(suspect, data => store.format.check(data.toInputStream(), Array.emptyIntArray))
        case Executors.Release((rdd, lastStage)) =>
          releases.add(rdd, lastStage)
          residents.forget(rdd)
          gate.forget(rdd)
      }
    }
    tellDriver = (message => ask(message))
    tellDriver(Executors.Join(env.executorId -> env.rpcEnv.setupEndpoint("Firesteel", endpoint)))
  }

  def lostCheckpoints: Int = gate.lostCheckpointCount

  def close(): Unit = {
    damage.close()
    residents.close()
  }

  private def claimFile(id: RDDBlockId): Option[File] = residents.claimFile(id)
  private def buildOf(id: BlockId) = id.asRDDId.flatMap(residents.buildOf)
}

@Private object Caches {

  /** `serializeAll` sends the levels that ask for objects to the native store as well. */
  final case class Options(hasPeers: Boolean, serializeAll: Boolean)
}
