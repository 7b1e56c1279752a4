package dev.firesteel.ffi

import org.apache.spark.unsafe.Platform

/** The values of a decoded column that would not shrink, and so lie in their block as they are. */
private[firesteel] final class InPlaceValues private[ffi] (lease: BlockLease, offset: Long, val length: Int) {

  /** Rust checks the range, and keeps the block alive until `use` returns. Nothing may keep its argument. */
  def lend(use: LentBytes => Unit): Unit = lease.lend(offset, length)(address => use(new LentBytes(address, length)))
}

private[firesteel] final class LentBytes private[ffi] (address: Long, length: Int) {

  /** Call before making an array for them. */
  def has(from: Long, count: Long): Boolean = from >= 0 && count >= 0 && count <= length - from

  /** The caller vouches that `array` has `count` bytes from `baseOffset` on. */
  def copyTo(from: Long, array: AnyRef, baseOffset: Long, count: Long): Unit = {
    require(has(from, count))
    Platform.copyMemory(null, address + from, array, baseOffset, count)
  }
}
