package dev.firesteel.store

import java.io.{File, InputStream}
import java.util.concurrent.atomic.AtomicLong

import dev.firesteel.ffi.{BlockLease, LeaseInputStream, WriteAheadTicket}

/** What one block owes to Spark's off-heap storage pool. Acquiring may evict other blocks. */
private[store] trait MemoryAccount {
  def acquire(bytes: Long): Boolean
  def release(bytes: Long): Unit

  /** Call under the memory manager's lock, once Spark lists the block and has charged its length. */
  def stored(block: StoredBlock): Unit

  def removed(): Unit
}

/** The store's own hold on a block in native memory, and its charge to the pool. */
private[store] final class StoredBlock(
    lease: BlockLease,
    val footprint: Long,
    account: MemoryAccount,
    tasks: TaskResources
) extends AutoCloseable {
  private val charged = new AtomicLong(footprint)

  def length: Long = lease.length

  /** Spark charges an entry's length itself, which leaves the block only its rounding to answer for. */
  def releaseLength(): Unit = {
    charged.addAndGet(-length)
    account.release(length)
  }

  /** A reader, whose own lease lasts until it is closed or its task ends. */
  def open(): InputStream = tasks.stream(lease.share())

  /** A reader for netty, which may go on after the task that began a transfer. */
  def openDetached(): InputStream = {
    val shared = lease.share()
    new LeaseInputStream(shared, shared)
  }

  /** A reader that closes the block itself. */
  def openOnce(): InputStream = new LeaseInputStream(lease, tasks.closeAtTaskEnd(this))

  def writeAhead(file: File): Option[WriteAheadTicket] = lease.writeAhead(file)

  override def close(): Unit = {
    lease.close()
    account.release(charged.getAndSet(0))
  }
}
