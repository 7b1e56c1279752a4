package dev.firesteel.store.gate

import java.util.concurrent.TimeUnit.MILLISECONDS
import java.util.concurrent.{ConcurrentHashMap, CountDownLatch}

import scala.concurrent.duration._

import org.apache.spark.TaskContext
import org.apache.spark.storage.RDDBlockId

/** The blocks that are being written through. Spark knows nothing of them yet, so this stands in for its write locks. */
private final class WriteThroughs {
  private final class Claim(val writer: WriteThrough) { val released = new CountDownLatch(1) }

  private val claims = new ConcurrentHashMap[RDDBlockId, Claim]

  def claim(id: RDDBlockId, writer: WriteThrough): Boolean = claims.putIfAbsent(id, new Claim(writer)) == null

  def release(id: RDDBlockId, writer: WriteThrough): Unit =
    for (claim <- Option(claims.get(id)) if (claim.writer eq writer) && claims.remove(id, claim))
      claim.released.countDown()

  /** Call before a task asks for a block. Its own are stored first, so that no two tasks can wait for each other. */
  def makeWayFor(task: TaskContext, id: RDDBlockId): Unit = if (!claims.isEmpty) {
    claims.values.forEach(claim => if (claim.writer.task eq task) claim.writer.hurry(isOwnTask = true))
    await(id)
  }

  /** Returns false if the block's reader seems to be waiting for something else, which may be this task. */
  def await(id: RDDBlockId): Boolean = Option(claims.get(id)).forall { claim =>
    var patience = WriteThroughs.Patience.fromNow
    claim.writer.hurry(isOwnTask = false)
    while (!claim.released.await(100, MILLISECONDS) && patience.hasTimeLeft()) {
      if (claim.writer.isComputing) patience = WriteThroughs.Patience.fromNow
    }
    claim.released.getCount == 0
  }
}

private object WriteThroughs {
  private val Patience = 20.seconds
}
