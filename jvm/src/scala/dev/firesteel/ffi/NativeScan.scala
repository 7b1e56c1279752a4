package dev.firesteel.ffi

/** A scan in the native library. Safe to close twice, and from any thread. */
private[firesteel] final class NativeScan(program: Array[Long], text: Array[Byte]) extends AutoCloseable {
  NativeLibrary.ensureLoaded()
  private[ffi] val id = Native.openScan(program, text)
  private[this] val run = Array[AnyRef](Array.emptyByteArray, Array.emptyIntArray)

  /** Returns how many rows pass, or else [[NativeScan.Skipped]] or [[NativeScan.Unusual]]. */
  def advance(batch: EncodedColumns, rows: Int, decodedBytes: Long): Int =
    CodecWork.decoding(batch.scan(id, rows, decodedBytes))

  def select(marks: Array[Byte]): Unit = Native.scanSelect(id, marks)

  /** Lays out the next rows, and returns how many they are. */
  def nextRows(): Int = CodecWork.decoding(Native.scanRows(id, run))

  /** Lays out the passing rows in `rowBytes` as Arrow's buffers, and returns their length. */
  def arrow(forms: Array[Byte]): Int = CodecWork.decoding(Native.scanArrow(id, forms, run))

  def rowBytes: Array[Byte] = run(0).asInstanceOf[Array[Byte]]
  def rowEnds: Array[Int] = run(1).asInstanceOf[Array[Int]]

  def groupBytes: Long = Native.scanGroupBytes(id)

  /** It keeps none of the scan's buffers alive. */
  def closer: () => Unit = {
    val scan = id
    () => Native.closeScan(scan)
  }

  override def close(): Unit = Native.closeScan(id)
}

private[firesteel] object NativeScan {
  final val Skipped = -1

  /** Spark must decide, since it might fail on this batch or give another value. */
  final val Unusual = -2
}
