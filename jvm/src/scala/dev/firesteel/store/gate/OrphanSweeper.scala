package dev.firesteel.store.gate

import scala.collection.concurrent.TrieMap
import scala.collection.mutable
import scala.util.control.NonFatal

import dev.firesteel.util.BackgroundThread
import org.apache.spark.SparkContext
import org.apache.spark.scheduler._
import org.apache.spark.storage.memory.firesteel.DriverAccess
import org.apache.spark.storage.memory.firesteel.SparkTypes.RpcEndpointRef
import org.apache.spark.storage.{BlockId, RDDBlockId}

/** Removes the blocks that tasks store after their RDD was unpersisted, which Spark would keep for ever.
  *
  * It is the driver's link to each executor's store, so it also passes on word of damaged blocks.
  */
private[firesteel] final class OrphanSweeper(spark: SparkContext, driver: DriverAccess) extends SparkListener {
  import StoreMessages._

  private val endpoints = TrieMap.empty[String, RpcEndpointRef]
  private val background = new BackgroundThread("firesteel-orphans")

  // Only the listener's thread uses these.
  private val unpersisted = mutable.BitSet.empty
  private val stored = mutable.Map.empty[Int, mutable.BitSet]
  private var lastStage = -1

  val receive: PartialFunction[Any, AnyRef] = {
    case Register((executor, endpoint)) =>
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
    sweep(event.rddId)
  }

  override def onBlockUpdated(event: SparkListenerBlockUpdated): Unit =
    for (block <- event.blockUpdatedInfo.blockId.asRDDId if event.blockUpdatedInfo.storageLevel.isValid) {
      stored.getOrElseUpdate(block.rddId, mutable.BitSet.empty) += block.splitIndex
      if (unpersisted(block.rddId)) sweep(block.rddId)
    }

  def close(): Unit = background.close()

  /** Stops running stages from caching the RDD, and removes what they have cached since it was unpersisted. */
  private def sweep(rdd: Int): Unit = if (isUnpersisted(rdd)) {
    val message = Unpersisted(rdd -> lastStage)
    // By id, since Spark matches a pattern on another thread than the one that changes its list of blocks.
    val suspects = stored.remove(rdd).toList.flatMap(_.toList).map(RDDBlockId(rdd, _): BlockId).toArray
    endpoints.values.foreach(_.send(message))
    background.run("remove the blocks of an unpersisted RDD") {
      try {
        val isStored = isUnpersisted(rdd) && driver.master.getLocations(suspects).exists(_.nonEmpty)
        if (isStored && isUnpersisted(rdd)) driver.master.removeRdd(rdd, blocking = false)
      } catch { case NonFatal(_) | _: InterruptedException if spark.isStopped => }
    }
  }

  private def isUnpersisted(rdd: Int) = !spark.isStopped && !driver.isPersisted(rdd)
}
