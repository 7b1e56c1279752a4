package dev.firesteel.ffi

/** What a running scan needs of the JVM. `Host` in `ask.rs` describes each. */
private[firesteel] trait ScanHost {
  def answer(question: Int, exchange: Exchange, count: Int, mostBytes: Int): Int
  def mayHold(bytes: Long): Boolean
}

/** Rows end to end and where each ends: those that a scan asks about, and the answers. Each side replaces an array that
  * is too short.
  */
private[firesteel] final class Exchange {
  private[ffi] val arrays =
    Array[AnyRef](Array.emptyByteArray, Array.emptyIntArray, Array.emptyByteArray, Array.emptyIntArray)

  def questions: Array[Byte] = arrays(0).asInstanceOf[Array[Byte]]
  def questionEnds: Array[Int] = arrays(1).asInstanceOf[Array[Int]]
  def answers: Array[Byte] = arrays(2).asInstanceOf[Array[Byte]]
  def answers_=(bytes: Array[Byte]): Unit = arrays(2) = bytes
  def answerEnds: Array[Int] = arrays(3).asInstanceOf[Array[Int]]
  def answerEnds_=(ends: Array[Int]): Unit = arrays(3) = ends
}

/** A scan in the native library. Safe to close twice, and from any thread. */
private[firesteel] final class NativeScan(program: Array[Byte], lookups: Seq[NativeLookup], host: ScanHost)
    extends AutoCloseable {
  NativeLibrary.ensureLoaded()
  private[ffi] val id = Native.openScan(program, lookups.map(_.id).toArray)
  private[this] val exchange = new Exchange
  private[this] val run = Array[AnyRef](Array.emptyByteArray, Array.emptyIntArray)
  private[this] val arrowHeader = Array[AnyRef](Array.emptyLongArray, Array.emptyLongArray)

  private[this] val callbacks = new Native.Callbacks {
    override def mayHold(bytes: Long): Boolean = host.mayHold(bytes)

    override def answer(question: Int, count: Int, mostBytes: Int): Int = {
      val start = System.nanoTime
      try host.answer(question, exchange, count, mostBytes)
      // The query would have spent this time with or without a cache.
      finally CodecWork.current.decodeNanos -= System.nanoTime - start
    }
  }

  /** Returns false if the batch is skipped. */
  def feed(batch: BatchBytes, rows: Int, decodedBytes: Long): Boolean = {
    val (parts, fields) = batch match {
      case whole: BatchBytes.Whole => (Seq(whole -> 0), Nil)
      case joined: BatchBytes.Joined => (joined.parts, joined.fields)
    }
    val words = parts.flatMap {
      case (part: BatchBytes.InBlock, width) =>
        Seq(part.lease.handles._1, part.lease.handles._2, part.offset, part.length.toLong, width.toLong)
      case (_, width) => Seq(0L, 0L, 0L, 0L, width.toLong)
    }
    val onHeap =
      parts.collectFirst { case (part: BatchBytes.OnHeap, _) => part.toArray }.getOrElse(Array.emptyByteArray)
    val places = fields.flatMap(field => Seq(field.part, field.ordinal, field.firstFlatColumn, field.width))
    CodecWork.decoding(Native.scanBatch(id, words.toArray, onHeap, places.toArray, rows, decodedBytes))
  }

  /** Ends a partition. */
  def finish(isLast: Boolean): Unit = Native.scanFinish(id, isLast)

  /** Returns how many rows are ready, or else [[NativeScan.Drained]] or [[NativeScan.Failed]]. */
  def advance(): Int = CodecWork.decoding(Native.scanAdvance(id, callbacks, exchange.arrays))

  def takeDropped(): Long = Native.scanDropped(id)

  /** Lays out the next rows, and returns how many they are. */
  def nextRows(): Int = CodecWork.decoding(Native.scanRows(id, run))

  def rowBytes: Array[Byte] = run(0).asInstanceOf[Array[Byte]]
  def rowEnds: Array[Int] = run(1).asInstanceOf[Array[Int]]

  def loadArrow(forms: Array[Byte]): Unit = CodecWork.decoding(Native.scanArrowLoad(id, forms))

  /** Adds the loaded rows to an Arrow batch. Returns its rows if that ends it, and otherwise 0. */
  def cutArrow(maxRows: Int, maxBytes: Long, isLast: Boolean): Int =
    CodecWork.decoding(Native.scanArrowCut(id, maxRows, maxBytes, isLast, arrowHeader))

  /** For each level of that batch, its count of values and then its count of nulls. */
  def arrowNodes: Array[Long] = arrowHeader(0).asInstanceOf[Array[Long]]
  def arrowBufferLengths: Array[Long] = arrowHeader(1).asInstanceOf[Array[Long]]
  def readArrow(piece: Array[Byte]): Unit = Native.scanArrowRead(id, piece)

  /** It keeps none of the scan's buffers alive. */
  def closer: () => Unit = {
    val scan = id
    () => Native.closeScan(scan)
  }

  override def close(): Unit = Native.closeScan(id)
}

private[firesteel] object NativeScan {

  /** It needs the next batch, or has given all if there is none. */
  final val Drained = 0

  /** Spark failed on the next row. */
  final val Failed = -1
}
