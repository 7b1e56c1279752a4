package org.apache.spark.storage.memory.firesteel

import scala.collection.concurrent.TrieMap
import scala.collection.mutable

import dev.firesteel.util.Message
import org.apache.spark.SparkContext
import org.apache.spark.annotation.Private
import org.apache.spark.rpc.RpcEndpointRef
import org.apache.spark.scheduler._
import org.apache.spark.storage.{BlockId, RDDBlockId}

/** The driver's end of each executor's [[Caches]]. It passes on word of damage, and leaves no orphans. */
@Private final class Executors(spark: SparkContext) extends SparkListener {
  import Executors._

  private val endpoints = TrieMap.empty[String, RpcEndpointRef]

  // Only the listener's thread uses these.
  private val unpersisted = mutable.BitSet.empty
  private val stored = mutable.Map.empty[Int, mutable.BitSet]
  private var lastStage = -1

  val receive: PartialFunction[Any, AnyRef] = {
    case Join((executor, endpoint)) =>
      endpoints(executor) = endpoint
      None
    case Inspect(suspect) =>
      endpoints.values.foreach(_.send(Inspect(suspect)))
      None
  }

  override def onExecutorRemoved(event: SparkListenerExecutorRemoved): Unit = endpoints -= event.executorId

  override def onJobStart(event: SparkListenerJobStart): Unit = lastStage = event.stageIds.foldLeft(lastStage)(math.max)

  override def onUnpersistRDD(event: SparkListenerUnpersistRDD): Unit = {
    unpersisted += event.rddId
    release(event.rddId)
  }

  override def onBlockUpdated(event: SparkListenerBlockUpdated): Unit =
    for (block <- event.blockUpdatedInfo.blockId.asRDDId if event.blockUpdatedInfo.storageLevel.isValid) {
      stored.getOrElseUpdate(block.rddId, mutable.BitSet.empty) += block.splitIndex
      if (unpersisted(block.rddId)) release(block.rddId)
    }

  /** Stops running stages from caching the RDD, and removes what they have cached since it was unpersisted. */
  private def release(rdd: Int): Unit = if (isReleased(rdd)) {
    endpoints.values.foreach(_.send(Release(rdd -> lastStage)))
    val master = spark.env.blockManager.master
    // By id, since Spark matches a pattern on another thread than the one that changes its list of blocks.
    val suspects = stored.remove(rdd).toList.flatMap(_.toList).map(RDDBlockId(rdd, _): BlockId).toArray
    if (master.getLocations(suspects).exists(_.nonEmpty) && isReleased(rdd)) master.removeRdd(rdd, blocking = false)
  }

  private def isReleased(rdd: Int) = !spark.isStopped && !spark.persistentRdds.contains(rdd)
}

private[firesteel] object Executors {
  val Join: Message[(String, RpcEndpointRef)] = new Message("join")
  val Inspect: Message[RDDBlockId] = new Message("inspect a block")

  /** An RDD, and the last stage that began before it was unpersisted. */
  val Release: Message[(Int, Int)] = new Message("release an RDD")
}
