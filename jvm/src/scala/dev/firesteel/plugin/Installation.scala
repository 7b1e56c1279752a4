package dev.firesteel.plugin

import com.codahale.metrics.{Gauge, MetricRegistry}
import dev.firesteel.ffi.StoreUsage
import dev.firesteel.monitor.executor.TaskMeter
import dev.firesteel.serializer.SerializerContext
import dev.firesteel.serializer.core.FallbackCounts
import dev.firesteel.serializer.reflect.PrivateLookups
import dev.firesteel.serializer.rows.ShuffleClassIds
import dev.firesteel.store.files.FileCacheDriver
import dev.firesteel.store.gate.BlockManagerProxy
import dev.firesteel.store.{BlockFormat, BlockSerializerManager}
import dev.firesteel.util.Log
import org.apache.spark.serializer.Serializer
import org.apache.spark.storage.memory.firesteel.{BlockManagerAccess, CoreInternals}
import org.apache.spark.{SparkConf, SparkEnv}

/** Firesteel in one JVM's `SparkEnv`. The serializer is in place from construction on. */
private[firesteel] final class Installation private (
    env: SparkEnv,
    val internals: CoreInternals,
    proxy: BlockManagerProxy,
    serializer: Serializer,
    classIds: ShuffleClassIds
) {
  val serializerContext: SerializerContext = SerializerContext(Some(classIds), new FallbackCounts)
  val meter: TaskMeter = new TaskMeter(serializerContext.fallbacks)

  /** Only on the driver, and only while the ledger is on. */
  @volatile var services: Option[DriverServices] = None

  /** Only on the driver. */
  @volatile var files: Option[FileCacheDriver] = None
  @volatile private var installedStores: Option[BlockStores] = None
  private val format = new BlockFormat(serializer)

  internals.replaceSerializer(
    serializer,
    new Installation.Holder(this, new BlockManagerAccess(env, internals.blocks), serializer, format)
  )

  def useLoader(loader: ClassLoader): Unit = serializer.setDefaultClassLoader(loader)

  /** A step of its own, since a driver's memory manager may not exist when its plugins start. */
  def installStores(): BlockStores = synchronized {
    installedStores.getOrElse {
      if (env.executorId != "driver") for (pool <- PoolPlan.onExecutor(env.conf, Host.This)) {
        Log.warn(s"Firesteel has $pool")
        internals.resizePool(pool.bytes)
      }
      val stores = new BlockStores(env, internals, format, meter)
      stores.install(proxy)
      installedStores = Some(stores)
      stores
    }
  }

  def usage: StoreUsage = installedStores.fold(StoreUsage(0, 0, 0, 0, 0))(_.usage)
  def blocksStored: Long = installedStores.fold(0L)(_.blocksStored)

  def publish(metrics: MetricRegistry): Unit = {
    def gauge(name: String)(read: => Long) = metrics.register(name, (() => read): Gauge[Long])
    gauge("memoryBytes")(usage.memoryBytes)
    gauge("memoryBlocks")(usage.blocks)
    gauge("mappedBytes")(usage.mappedBytes)
    gauge("mappings")(usage.mappings)
    gauge("blocksStored")(blocksStored)
  }

  def close(): Unit = installedStores.foreach(_.close())
}

private[firesteel] object Installation {

  /** For the objects that Spark builds itself, such as a task's copy of the serializer, and for the public calls.
    *
    * `SparkEnv` is their only way in. It holds the installation, so the two always live equally long.
    */
  def current: Option[Installation] = Option(SparkEnv.get).flatMap(of)

  /** On the driver. */
  def files: Option[FileCacheDriver] = current.flatMap(_.files)

  /** In local mode the executor finds the driver's, and shares it. */
  def in(env: SparkEnv, newSerializer: SparkConf => Serializer, classIds: ShuffleClassIds): Installation =
    of(env).getOrElse {
      val internals = checked {
        PrivateLookups.check()
        new CoreInternals(env)
      }
      val proxy = checked(new BlockManagerProxy(internals.getOrElseUpdate))
      def warnThat(limitation: String) = Log.warn(s"On this Spark, Firesteel cannot tell $limitation")
      if (!CoreInternals.passesRdd) warnThat("which blocks are local checkpoints, so a full disk fails their tasks")
      if (!CoreInternals.hasShuffleBuffer)
        warnThat("a shuffle from another stream, so wide shuffles repeat their classes' names")
      new Installation(env, internals, proxy, newSerializer(env.conf), classIds)
    }

  /** Runs look-ups of Spark's private members. If one fails, the error names it and the Sparks that are supported. */
  def checked[T](lookups: => T): T =
    try lookups
    catch {
      case cause @ (_: ReflectiveOperationException | _: LinkageError) =>
        throw Compatibility.unsupported(s"its internals are not as expected ($cause)", cause)
    }

  private def of(env: SparkEnv) = Some(env.serializerManager).collect { case holder: Holder => holder.installation }

  private final class Holder(
      val installation: Installation,
      blocks: BlockManagerAccess,
      serializer: Serializer,
      format: BlockFormat
  ) extends BlockSerializerManager(blocks, serializer, format)
}
