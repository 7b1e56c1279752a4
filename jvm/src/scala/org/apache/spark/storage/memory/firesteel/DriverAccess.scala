package org.apache.spark.storage.memory.firesteel

import java.util.concurrent.{ConcurrentMap, TimeoutException}

import org.apache.spark.annotation.Private
import org.apache.spark.rdd.{HadoopPartition, NewHadoopPartition, RDD}
import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent}
import org.apache.spark.storage.BlockManagerMaster
import org.apache.spark.{Partition, SparkContext}

/** The members of the driver that are private to Spark's packages. */
@Private final class DriverAccess(spark: SparkContext) {
  private val env = spark.env

  /** Each call to it waits for an answer, so none may come from a thread of the scheduler or of a listener. */
  def master: BlockManagerMaster = env.blockManager.master

  def isPersisted(rdd: Int): Boolean = spark.persistentRdds.contains(rdd)

  def eventLog: Option[SparkListener] = spark.eventLogger
  def post(event: SparkListenerEvent): Unit = spark.listenerBus.post(event)

  /** Gives listeners a moment to hear of the jobs that have ended. */
  def awaitListeners(millis: Long): Unit =
    try spark.listenerBus.waitUntilEmpty(millis)
    catch { case _: TimeoutException => }

  /** Puts `wrap`'s result in the place of Spark's map of persisted RDDs. */
  def wrapPersisted(wrap: ConcurrentMap[AnyRef, RDD[_]] => AnyRef): Unit = {
    val table = CoreInternals.persistedRdds(spark)
    table.set(spark.persistentRdds, wrap(table.get(spark.persistentRdds).asInstanceOf[ConcurrentMap[AnyRef, RDD[_]]]))
  }
}

@Private object DriverAccess {

  /** An input split of Hadoop's older or newer API, if the partition reads one. */
  def splitOf(partition: Partition): Option[AnyRef] = Some(partition).collect {
    case older: HadoopPartition => older.inputSplit.value
    case newer: NewHadoopPartition => newer.serializableHadoopSplit.value
  }
}
