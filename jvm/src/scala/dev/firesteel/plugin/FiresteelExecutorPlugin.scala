package dev.firesteel.plugin

import dev.firesteel.conf.Overhead
import dev.firesteel.serializer.rows.ShuffleClassIds
import dev.firesteel.store.files.Sweeper
import dev.firesteel.util.{BestEffort, Redaction, RpcMessage, TaskFailure}
import org.apache.spark.api.plugin.{ExecutorPlugin, PluginContext}
import org.apache.spark.serializer.Serializer
import org.apache.spark.storage.memory.firesteel.ResultAccumulator
import org.apache.spark.{SparkConf, SparkEnv, TaskContext}

/** A failure here stops the executor: one that used another serializer could not read its peers. */
private[firesteel] final class FiresteelExecutorPlugin(newSerializer: SparkConf => Serializer) extends ExecutorPlugin {
  import FiresteelExecutorPlugin._

  private var installation: Option[Installation] = None

  /** The id of the driver's accumulator, and the way to the driver. Empty while the ledger is off. */
  private var driverLink: Option[(Long, PluginContext)] = None

  override def init(context: PluginContext, extraConf: java.util.Map[String, String]): Unit = if (
    StockMode.cause(context.conf).isEmpty
  ) {
    val installed = Installation.in(SparkEnv.get, newSerializer, new ShuffleClassIds.OnExecutor(context.ask))
    installation = Some(installed)
    driverLink = Option(extraConf.get(AccumulatorKey)).map(_.toLong -> context)
    if (driverLink.nonEmpty) installed.meter.start(metrics => context.send(TaskReport(metrics.toBytes)))
    installed.useLoader(Thread.currentThread.getContextClassLoader)
    installed.installStores().connect(context.ask)
    if (!Overhead.isLocal(context.conf)) {
      Redaction.start(context.conf)
      Sweeper.start()
      installed.installStores().offerFolder()
      if (driverLink.nonEmpty) context.ask(PoolSize(context.executorID -> installed.internals.poolBytes))
      installed.publish(context.metricRegistry)
    }
  }

  override def onTaskStart(): Unit = for (installed <- installation; (accumulator, driver) <- driverLink) {
    installed.meter.begin(TaskContext.get())
    val failure = new TaskFailure(TaskContext.get())
    // The first listener to be added is the last to run.
    TaskContext.get().addTaskCompletionListener[Unit] { task =>
      BestEffort("report on a task") {
        for (bytes <- installed.meter.finish(task).map(_.toBytes)) {
          // Spark drops the accumulators of many a task that does not succeed.
          if (task.isInterrupted()) driver.send(TaskReport(bytes))
          else if (failure.hasHappened) driver.ask(TaskReport(bytes))
          else ResultAccumulator.send(installed.internals, task, accumulator, bytes)
        }
      }
    }
  }

  override def shutdown(): Unit = installation.foreach(_.close())
}

private[plugin] object FiresteelExecutorPlugin {
  val AccumulatorKey = "accumulator"

  /** An executor's id and its pool, which may be smaller than the one that it has told Spark of. */
  val PoolSize: RpcMessage[(String, Long)] = new RpcMessage("size a pool")
  val TaskReport: RpcMessage[Array[Byte]] = new RpcMessage("report on a task")
}
