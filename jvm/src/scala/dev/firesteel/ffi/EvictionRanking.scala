package dev.firesteel.ffi

import org.apache.spark.storage.RDDBlockId

/** The native library's ranking of blocks for eviction. Once closed, it does nothing. */
private[firesteel] final class EvictionRanking(byValue: Boolean) extends AutoCloseable {
  import EvictionRanking._

  NativeLibrary.ensureLoaded()
  private val id = Native.openRanking(byValue)

  def setPriority(rdd: Int, priority: Int): Unit = Native.setPriority(id, rdd, priority)
  def touch(block: RDDBlockId): Unit = Native.touch(id, pack(block))

  def admit(block: RDDBlockId, bytes: Long, nanos: Option[Long], toDisk: Boolean, group: Int): Unit =
    Native.admit(id, pack(block), bytes, nanos.getOrElse(-1L), exit(toDisk).code, group)

  def setWritten(block: RDDBlockId, written: Boolean): Unit =
    Native.setExit(id, pack(block), (if (written) Written else ToDisk).code)

  def leave(block: RDDBlockId): Unit = Native.leave(id, pack(block))
  def forget(rdd: Int): Unit = Native.forget(id, rdd)

  def victims(demand: Demand, bytes: Long, busy: Seq[RDDBlockId], diskHasRoom: Boolean): Seq[RDDBlockId] = {
    def ask(block: Long, cost: Float, exit: Exit, group: Int) =
      Native.victims(id, block, cost, exit.code, group, bytes, busy.map(pack).toArray, diskHasRoom)
    val packed = demand match {
      case Execution => ask(ForExecution, UnknownCost, Lost, AnyGroup)
      case WriteAhead => ask(ForWriteAhead, UnknownCost, Lost, AnyGroup)
      case Newcomer(block, cost, toDisk, group) =>
        ask(pack(block), cost.getOrElse(UnknownCost), exit(toDisk), group.getOrElse(AnyGroup))
    }
    packed.map(block => RDDBlockId((block >> 32).toInt, block.toInt)).toVector
  }

  override def close(): Unit = Native.closeRanking(id)
}

private[firesteel] object EvictionRanking {

  /** What becomes of a block that is evicted. `code` is what the native library knows it by. */
  private sealed abstract class Exit(val code: Int)
  private case object Lost extends Exit(0)
  private case object ToDisk extends Exit(1)
  private case object Written extends Exit(2)

  // Stand-ins for a block, which no real one packs to.
  private val ForExecution = -1L
  private val ForWriteAhead = -2L

  private val UnknownCost = -1f
  private val AnyGroup = -1

  /** Who wants room. */
  sealed trait Demand
  case object Execution extends Demand
  case object WriteAhead extends Demand

  /** `cost` is in nanoseconds for each byte. If `group` is given, only its blocks may go. */
  final case class Newcomer(block: RDDBlockId, cost: Option[Float], toDisk: Boolean, group: Option[Int]) extends Demand

  private def exit(toDisk: Boolean): Exit = if (toDisk) ToDisk else Lost
  private def pack(block: RDDBlockId) = block.rddId.toLong << 32 | block.splitIndex & 0xffffffffL
}
