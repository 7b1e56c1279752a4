package dev.firesteel.ffi

import java.io.OutputStream

import dev.firesteel.conf.Compression

/** Columns that are encoded or decoded together, in one native call.
  *
  * @param indexes where each column stands in an encoded batch, so that a reader can take a few. For the writer
  *   of a DataFrame, what each is to the statistics instead.
  */
private[firesteel] final class FlatColumnGroup(val columns: Array[FlatColumn], indexes: Array[Int]) {
  import FlatColumnGroup._

  def this(columns: Array[FlatColumn]) = this(columns, Array.range(0, columns.length))

  NativeLibrary.ensureLoaded()
  private[this] val layout = new Array[Int](columns.length * Slots)
  private[this] val arrays = new Array[AnyRef](columns.length * Slots)

  /** Encodes and empties the columns, for writing to `out`. The batch is valid only during `use`. */
  def encodeFor[T](out: OutputStream, compression: Compression)(use: EncodedColumns => T): T =
    Some(out).collect { case block: DraftOutput => block.openDraft }.flatten match {
      case Some(draft) => use(new EncodedColumns.Staged(draft, encoding(draft.stage(layout, arrays, compression.code))))
      case None => encode(compression)(use)
    }

  /** The same, on the heap. */
  def encode[T](compression: Compression)(use: EncodedColumns => T): T = {
    // Taken, not shared: `use` may evict a block, which encodes again on this thread.
    val out = Array[AnyRef](output.get)
    output.set(Array.emptyByteArray)
    val length = encoding(Native.encode(layout, arrays, compression.code, out))
    val bytes = out(0).asInstanceOf[Array[Byte]]
    try use(new EncodedColumns.OnHeap(bytes, 0, length))
    finally if (bytes.length <= MaxKeptBytes) output.set(bytes)
  }

  private def encoding(call: => Int): Int = {
    lend()
    val start = System.nanoTime
    val length = call
    CodecWork.current.encodeNanos += System.nanoTime - start
    eachColumn((column, first) => column.encoded(arrays, first))
    length
  }

  def decode(batch: EncodedColumns): Unit = {
    val lender = Some(batch).collect { case inBlock: EncodedColumns.InBlock if inBlock.lease.canLend => inBlock }
    eachColumn((column, first) => layout(first + Place) = if (column.mayStayInBlock && lender.nonEmpty) 1 else 0)
    decoding(batch.decode(layout, arrays))
    for (block <- lender) eachColumn { (column, first) =>
      if (layout(first + Place) != 0) column.leftIn(block.lease, block.offset + layout(first + Place))
    }
  }

  /** Takes the values of the rows that pass, in the batch that a scan has come to. */
  def decode(scan: NativeScan): Unit = decoding(Native.scanColumns(scan.id, layout, arrays))

  private def decoding(call: => Unit): Unit = {
    lend()
    CodecWork.decoding(call)
    eachColumn((column, first) => column.decoded(arrays, first, layout(first + 2), layout(first + 3)))
  }

  private def lend(): Unit = eachColumn { (column, first) =>
    layout(first) = column.valueType.code
    layout(first + 1) = indexes(first / Slots)
    layout(first + 2) = column.valuesHeld
    layout(first + 3) = column.entriesHeld
    column.lend(arrays, first)
  }

  private def eachColumn(act: ColumnAction): Unit = {
    var index = 0
    while (index < columns.length) {
      act(columns(index), index * Slots)
      index += 1
    }
  }
}

private object FlatColumnGroup {
  private final val Slots = 5
  private final val Place = 4
  private final val MaxKeptBytes = 1 << 20

  private trait ColumnAction { def apply(column: FlatColumn, firstSlot: Int): Unit }

  /** One buffer a thread, since a task may have hundreds of streams open. */
  private val output = ThreadLocal.withInitial[Array[Byte]](() => Array.emptyByteArray)
}
