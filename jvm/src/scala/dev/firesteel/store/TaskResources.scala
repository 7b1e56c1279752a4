package dev.firesteel.store

import java.io.InputStream
import java.util.concurrent.ConcurrentHashMap

import dev.firesteel.ffi.{BlockLease, LeaseInputStream}
import org.apache.spark.TaskContext

/** Closes what a task left open, as one does that fails or reads only a block's first rows. */
private[firesteel] final class TaskResources {

  // One listener for a task, since a cartesian product opens a block for every row.
  private val open = new ConcurrentHashMap[TaskContext, java.util.Set[AutoCloseable]]

  /** Returns a handle that closes `resource` early. It must be safe to close twice. */
  def closeAtTaskEnd(resource: AutoCloseable): AutoCloseable = Option(TaskContext.get()).fold(resource) { task =>
    val fresh = ConcurrentHashMap.newKeySet[AutoCloseable]()
    val held = Option(open.putIfAbsent(task, fresh)).getOrElse(fresh)
    held.add(resource)
    if (held eq fresh) task.addTaskCompletionListener[Unit](_ => open.remove(task).forEach(_.close()))
    () => {
      held.remove(resource)
      resource.close()
    }
  }

  def stream(lease: BlockLease): InputStream = new LeaseInputStream(lease, closeAtTaskEnd(lease))
}
