package dev.firesteel.util

import org.apache.spark.TaskContext

/** Tells a completion listener whether its task has failed, since Spark 3.5.0 has no `isFailed`. */
private[firesteel] final class TaskFailure(task: TaskContext) {
  @volatile private var isHeard = false

  // These listeners run before those of completion.
  task.addTaskFailureListener((_, _) => isHeard = true)

  def hasHappened: Boolean = isHeard
}
