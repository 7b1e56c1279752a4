package dev.firesteel.monitor.executor

import java.util.concurrent.ConcurrentHashMap

import scala.collection.mutable.ArrayBuffer

import dev.firesteel.conf.Settings
import dev.firesteel.lifecycle.ReaderId
import dev.firesteel.serializer.core.FallbackCounts
import dev.firesteel.store.{BlockObserver, RequestObserver}
import dev.firesteel.util.BestEffort
import org.apache.spark.TaskContext
import org.apache.spark.storage.RDDBlockId

/** An executor's side of the ledger: what each of its tasks does with caches. */
private[firesteel] final class TaskMeter(fallbackCounts: FallbackCounts) extends BlockObserver {
  import TaskMeter._

  private val tallies = new ConcurrentHashMap[Long, Tally]
  @volatile private var sendAlone: Option[TaskCacheMetrics => Unit] = None

  /** Nothing is measured before this. `send` takes what happens outside of any task. */
  def start(send: TaskCacheMetrics => Unit): Unit = sendAlone = Some(send)

  override def requested(id: RDDBlockId, isDataFrame: Boolean): Option[RequestObserver] = tally.map { tally =>
    val meter = new RequestMeter(id, isDataFrame)
    tally.synchronized(tally.requests += meter)
    meter
  }

  override def evicted(victim: RDDBlockId, cause: Option[RDDBlockId]): Unit = BestEffort("count an eviction") {
    val eviction = Eviction(victim.rddId, cause.map(_.rddId))
    tally match {
      case Some(tally) => tally.synchronized(tally.evictions += eviction)
      case None =>
        sendAlone.foreach(_(TaskCacheMetrics(ReaderId(isQuery = false, -1), None, Nil, Seq(eviction), Map.empty)))
    }
  }

  def begin(task: TaskContext): Unit = tallies.put(task.taskAttemptId(), new Tally)

  def finish(task: TaskContext): Option[TaskCacheMetrics] = {
    val (tally, fallbacks) = (tallies.remove(task.taskAttemptId()), fallbackCounts.takeNew())
    tally.synchronized {
      if (tally.requests.isEmpty && tally.evictions.isEmpty && fallbacks.isEmpty) None
      else {
        def property(key: String) = Option(task.getLocalProperty(key))
        val reader = property(RootQueryKey).fold(ReaderId(isQuery = false, task.stageId().toLong))(id =>
          ReaderId(isQuery = true, id.toLong)
        )
        val priority =
          property(Settings.Priority.key).filter(_ => tally.requests.nonEmpty).flatMap(Settings.Priority.read)
        Some(
          TaskCacheMetrics(reader, priority, tally.requests.toList.flatMap(_.result), tally.evictions.toList, fallbacks)
        )
      }
    }
  }

  private def tally: Option[Tally] =
    Option(TaskContext.get()).flatMap(task => Option(tallies.get(task.taskAttemptId())))
}

private[firesteel] object TaskMeter {
  val RootQueryKey: String = "spark.sql.execution.root.id"

  /** A Python task reads on a second thread. */
  private final class Tally {
    val requests = ArrayBuffer.empty[RequestMeter]
    val evictions = ArrayBuffer.empty[Eviction]
  }
}
