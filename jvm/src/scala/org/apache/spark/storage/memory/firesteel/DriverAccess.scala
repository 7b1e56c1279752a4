package org.apache.spark.storage.memory.firesteel

import java.lang.reflect.{InvocationHandler, Proxy}
import java.util.concurrent.{ConcurrentMap, TimeoutException}

import org.apache.spark.annotation.Private
import org.apache.spark.rdd.{HadoopPartition, NewHadoopPartition, RDD}
import org.apache.spark.storage.BlockManagerMaster
import org.apache.spark.{Partition, SparkContext}

/** The members of the driver that are private to Spark's packages. */
@Private final class DriverAccess(spark: SparkContext) {
  private val env = spark.env
  private val table = CoreInternals.field(spark.persistentRdds.getClass, "underlying")

  /** Each call to it waits for an answer, so none may come from a thread of the scheduler or of a listener. */
  def master: BlockManagerMaster = env.blockManager.master

  def isPersisted(rdd: Int): Boolean = spark.persistentRdds.contains(rdd)

  /** Gives listeners a moment to hear of the jobs that have ended. */
  def awaitListeners(millis: Long): Unit =
    try spark.listenerBus.waitUntilEmpty(millis)
    catch { case _: TimeoutException => }

  /** Calls `changed` on the thread that persists or unpersists an RDD. Spark has no event for the former. */
  def watchPersisted(changed: (Int, Option[RDD[_]]) => Unit): Unit = {
    val rdds = table.get(spark.persistentRdds).asInstanceOf[ConcurrentMap[AnyRef, RDD[_]]]
    val watcher: InvocationHandler = { (_, method, arguments) =>
      val result = method.invoke(rdds, Option(arguments).getOrElse(Array.empty[AnyRef]): _*)
      if (Set("put", "remove", "compute")(method.getName))
        changed(Int.unbox(arguments(0)), Option[RDD[_]](rdds.get(arguments(0))))
      result
    }
    val watched = Proxy.newProxyInstance(getClass.getClassLoader, Array(classOf[ConcurrentMap[_, _]]), watcher)
    table.set(spark.persistentRdds, watched)
  }
}

@Private object DriverAccess {

  /** An input split of Hadoop's older or newer API, if the partition reads one. */
  def splitOf(partition: Partition): Option[AnyRef] = Some(partition).collect {
    case older: HadoopPartition => older.inputSplit.value
    case newer: NewHadoopPartition => newer.serializableHadoopSplit.value
  }
}
