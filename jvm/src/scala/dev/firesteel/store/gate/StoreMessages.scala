package dev.firesteel.store.gate

import dev.firesteel.util.RpcMessage
import org.apache.spark.storage.RDDBlockId
import org.apache.spark.storage.memory.firesteel.SparkTypes.RpcEndpointRef

/** What the stores of the executors and the driver's [[OrphanSweeper]] tell each other. */
private[firesteel] object StoreMessages {

  /** An executor's id, and where the driver can reach its store. */
  val Register: RpcMessage[(String, RpcEndpointRef)] = new RpcMessage("register a store")

  /** A peer could not read this block, so each owner should check its copy. */
  val Inspect: RpcMessage[RDDBlockId] = new RpcMessage("inspect a block")

  /** An RDD, and the last stage that began before it was unpersisted. */
  val Unpersisted: RpcMessage[(Int, Int)] = new RpcMessage("forget an RDD")
}
