package dev.firesteel.store.gate

import java.util.Stack

import org.apache.spark.TaskContext
import org.apache.spark.storage.memory.firesteel.CoreInternals
import org.apache.spark.util.TaskCompletionListener

/** Runs `work` when a task's own code has ended, but while what it reads is still open.
  *
  * A plain listener would not do. A source closes itself in a listener, and those run newest first. Some sources also end
  * quietly once the task counts as completed. Either would cut a partition short.
  */
private final class BeforeTaskEnds(task: TaskContext, internals: CoreInternals, work: () => Unit)
    extends TaskCompletionListener {
  private val listeners = internals.taskListeners.get(task).asInstanceOf[Stack[TaskCompletionListener]]

  /** Call whenever the source may have added a listener. */
  def goFirst(): Unit = task.synchronized {
    if (listeners.isEmpty || (listeners.peek ne this)) {
      cancel()
      listeners.push(this)
    }
  }

  def cancel(): Unit = task.synchronized(listeners.remove(this))

  override def onTaskCompletion(context: TaskContext): Unit = {
    task.synchronized(internals.taskCompleted.setBoolean(task, false))
    try work()
    finally task.synchronized(internals.taskCompleted.setBoolean(task, true))
  }
}
