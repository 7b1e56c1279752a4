package org.apache.spark.storage.memory.firesteel

import org.apache.spark.TaskContext
import org.apache.spark.annotation.Private
import org.apache.spark.util.{AccumulatorContext, AccumulatorMetadata, AccumulatorV2, CollectionAccumulator}

/** Carries bytes from tasks to the driver inside their results, as an accumulator's updates.
  *
  * So they cost no message of their own, and have arrived when the action returns.
  *
  * @param receive runs on the scheduler's thread
  */
@Private final class ResultAccumulator(receive: Array[Byte] => Unit) extends CollectionAccumulator[Array[Byte]] {
  metadata = AccumulatorMetadata(AccumulatorContext.newId(), None, countFailedValues = true)
  AccumulatorContext.register(this)

  override def merge(update: AccumulatorV2[Array[Byte], java.util.List[Array[Byte]]]): Unit =
    update.value.forEach(receive(_))

  def close(): Unit = AccumulatorContext.remove(id)
}

@Private object ResultAccumulator {
  def send(internals: CoreInternals, task: TaskContext, accumulatorId: Long, bytes: Array[Byte]): Unit = {
    val update = new CollectionAccumulator[Array[Byte]]
    update.metadata = AccumulatorMetadata(accumulatorId, None, countFailedValues = true)
    internals.accumulatorSide.setBoolean(update, false)
    update.add(bytes)
    task.registerAccumulator(update)
  }
}
