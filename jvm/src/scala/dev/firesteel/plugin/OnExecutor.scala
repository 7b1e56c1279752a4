package dev.firesteel.plugin

import java.util.concurrent.atomic.AtomicBoolean

import dev.firesteel.governance.Harmless
import dev.firesteel.serializer.row.ClassRegistry
import dev.firesteel.util.Message
import org.apache.spark.api.plugin.{ExecutorPlugin, PluginContext}
import org.apache.spark.{SparkEnv, TaskContext}

/** A failure here stops the executor: one that used another serializer could not read its peers. */
private[firesteel] final class OnExecutor extends ExecutorPlugin {
  private var installation: Option[Installation] = None
  private var ledger: Option[(Long, PluginContext)] = None

  override def init(context: PluginContext, extraConf: java.util.Map[String, String]): Unit = {
    val installed = Installation.in(SparkEnv.get)
    installation = Some(installed)
    ledger = Option(extraConf.get(OnExecutor.InboxKey)).map(_.toLong -> context)
    if (ledger.nonEmpty) installed.meter.start(report => context.send(OnExecutor.Report(report.toBytes)))
    installed.useLoader(Thread.currentThread.getContextClassLoader)
    installed.installStores().connect(context.ask)
    if (!PoolPlan.isLocal(context.conf)) {
      installed.publish(context.metricRegistry)
      ClassRegistry.active = Some(new ClassRegistry.OnExecutor(context.ask))
    }
  }

  override def onTaskStart(): Unit = for (installed <- installation; (inbox, driver) <- ledger) {
    installed.meter.begin(TaskContext.get())
    // Spark 3.5.0 has no `isFailed`. These listeners run before those of completion.
    val failed = new AtomicBoolean
    TaskContext.get().addTaskFailureListener((_, _) => failed.set(true))
    // The first listener to be added is the last to run.
    TaskContext.get().addTaskCompletionListener[Unit] { task =>
      Harmless("report on a task") {
        for (letter <- installed.meter.finish(task).map(_.toBytes)) {
          // Spark drops the accumulators of many a task that does not succeed.
          if (task.isInterrupted()) driver.send(OnExecutor.Report(letter))
          else if (failed.get) driver.ask(OnExecutor.Report(letter))
          else installed.seams.mail.post(task, inbox, letter)
        }
      }
    }
  }

  override def shutdown(): Unit = installation.foreach(_.close())
}

private[plugin] object OnExecutor {
  val InboxKey = "inbox"
  val Report: Message[Array[Byte]] = new Message("report on a task")
}
