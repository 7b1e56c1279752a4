package dev.firesteel.sql.scan

import java.util.concurrent.atomic.{AtomicBoolean, AtomicInteger}

import dev.firesteel.conf.Overhead
import org.apache.spark.memory.{MemoryConsumer, MemoryMode, TaskMemoryManager}
import org.apache.spark.storage.memory.firesteel.CoreInternals
import org.apache.spark.{SparkConf, SparkEnv, TaskContext}

/** Decides how much one scan may keep in native memory: its groups, its top rows and Spark's answers.
  *
  * Charging that to Spark's heap would free nothing. So all the scans of an executor share a third of its overhead, in
  * equal parts. If Spark has off-heap memory, they are charged to that instead.
  */
private final class ScanMemory(task: TaskContext) extends AutoCloseable {
  import ScanMemory._

  private[this] val isOpen = new AtomicBoolean(true)
  private[this] val offHeap = {
    val manager = CoreInternals.memoryOf(task)
    if (manager.getTungstenMemoryMode == MemoryMode.OFF_HEAP) Some(new OffHeapCharge(manager)) else None
  }
  private lazy val allowance = ScanMemory.allowance(SparkEnv.get.conf)
  openScans.incrementAndGet()

  /** A table doubles before it is measured again, so twice its size must fit. */
  def mayHold(bytes: Long): Boolean = offHeap match {
    case Some(charge) => charge.set(if (bytes <= FreeBytes) 0 else 2 * bytes)
    case None =>
      bytes <= FreeBytes || 2 * bytes + WorkingBytes <= (allowance - SharedLookups.bytes) / math.max(openScans.get, 1)
  }

  override def close(): Unit = if (isOpen.getAndSet(false)) {
    openScans.decrementAndGet()
    offHeap.foreach(_.set(0))
  }
}

private[firesteel] object ScanMemory {

  /** What the tables of an executor's joins may take of its scans' memory, together. */
  def forLookups(conf: SparkConf): Long = allowance(conf) * 2 / 3

  private def allowance(conf: SparkConf): Long = Overhead.spare(conf) / 3

  /** What a scan needs whatever it keeps: a decoded batch, and its vectors. */
  private final val WorkingBytes = 8L << 20

  /** So little counts as a part of that. */
  private final val FreeBytes = 1L << 20

  /** Of this JVM, whose overhead they share. */
  private val openScans = new AtomicInteger

  private final class OffHeapCharge(manager: TaskMemoryManager) extends MemoryConsumer(manager, MemoryMode.OFF_HEAP) {
    def set(bytes: Long): Boolean = {
      if (bytes > getUsed) acquireMemory(bytes - getUsed) else if (bytes < getUsed) freeMemory(getUsed - bytes)
      bytes <= getUsed
    }

    override def spill(size: Long, trigger: MemoryConsumer): Long = 0
  }
}
