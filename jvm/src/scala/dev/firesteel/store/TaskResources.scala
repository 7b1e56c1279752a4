package dev.firesteel.store

import java.io.InputStream
import java.util.concurrent.ConcurrentHashMap

import dev.firesteel.ffi.{BlockLease, LeaseInputStream}
import dev.firesteel.util.TaskFailure
import org.apache.spark.TaskContext

/** Closes what a task left open, as one does that fails or reads only a block's first rows. */
private[firesteel] final class TaskResources {
  import TaskResources.Held

  // One listener for a task, since a cartesian product opens a block for every row.
  private val open = new ConcurrentHashMap[TaskContext, Held]

  /** Returns a handle that closes `resource` early. It must be safe to close twice. */
  def closeAtTaskEnd(resource: AutoCloseable): AutoCloseable = Option(TaskContext.get()).fold(resource) { task =>
    val held = hold(task)(_.always.add(resource))
    () => {
      held.always.remove(resource)
      resource.close()
    }
  }

  def closeIfTaskFails(resource: AutoCloseable): Unit =
    Option(TaskContext.get()).foreach(hold(_)(_.ifFailed.add(resource)))

  private def hold(task: TaskContext)(add: Held => Unit): Held = {
    var isFirst = false
    val held = open.computeIfAbsent(task, _ => { isFirst = true; new Held })
    add(held)
    if (isFirst) {
      val failure = new TaskFailure(task)
      task.addTaskCompletionListener[Unit] { _ =>
        open.remove(task).always.forEach(_.close())
        if (failure.hasHappened) held.ifFailed.forEach(_.close())
      }
    }
    held
  }

  def stream(lease: BlockLease): InputStream = new LeaseInputStream(lease, closeAtTaskEnd(lease))
}

private object TaskResources {
  private final class Held {
    val always, ifFailed: java.util.Set[AutoCloseable] = ConcurrentHashMap.newKeySet[AutoCloseable]()
  }
}
