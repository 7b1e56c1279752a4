package dev.firesteel.monitor.executor

import java.lang.management.ManagementFactory

import dev.firesteel.ffi.CodecWork
import dev.firesteel.store.{EncodedBatch, RequestObserver, RunIterator}
import org.apache.spark.storage.RDDBlockId

/** Measures one request for a cached partition. */
private final class RequestMeter(id: RDDBlockId, isDataFrame: Boolean) extends RequestObserver {
  private var isMiss = false
  private var isDelivered = false
  private var writer: Option[WriteTimer] = None
  private var reader: Option[ReadTimer] = None

  // Both leave out the requests for other caches that the computation makes.
  private var nanos = 0L
  private var encodeNanos = 0L
  private var rawBytes = 0L

  /** Objects that pile up on the heap make the collector's work, so its pauses count as writing. */
  private var pauseMillis = 0L

  override def during[T](outer: Option[RequestObserver])(request: => T): T = {
    val work = CodecWork.current
    val (start, encodedBefore) = (System.nanoTime, work.encodeNanos)
    work.blockRawBytes = 0
    try {
      val outcome = request
      isDelivered = true
      outcome
    } finally {
      val (took, encoded) = (System.nanoTime - start, work.encodeNanos - encodedBefore)
      charge(took, encoded)
      if (isMiss) outer.collect { case meter: RequestMeter => meter.charge(-took, -encoded) }
      if (work.blockRawBytes > 0) rawBytes = work.blockRawBytes
      work.blockRawBytes = 0
    }
  }

  override def computing(compute: () => Iterator[Any], areObjects: Boolean): Iterator[Any] = {
    isMiss = true
    writer = None
    pauseMillis = RequestMeter.collectionMillis
    val records = if (isDataFrame && areObjects) weighed(compute()) else compute()
    // The serializer times itself.
    if (writer.isEmpty && areObjects) computed(records) else records
  }

  /** Objects on the heap cost nothing to read. */
  override def reading(records: Iterator[Any], areObjects: Boolean): Iterator[Any] = {
    val timer = new ReadTimer
    reader = Some(timer)
    pauseMillis = if (isMiss && areObjects && !isDataFrame) RequestMeter.collectionMillis - pauseMillis else 0
    if (!isDataFrame && !records.isInstanceOf[RunIterator]) records else timer.timing(RunIterator.runsOf(records))
  }

  def result: Option[BlockRequestMetrics] = if (isMiss || isDelivered) Some(metrics) else None

  private def metrics: BlockRequestMetrics = {
    val readNanos = reader.filter(_.isUsed).fold(0L)(_.nanos) + (if (isMiss) 0 else nanos)
    val buildNanos = if (isMiss && reader.nonEmpty) math.max(nanos, 1) else 0
    val writeNanos = math.min(writer.fold(0L)(_.nanos) + encodeNanos + pauseMillis * 1000000, buildNanos)
    val isProbe = isDataFrame && reader.exists(!_.isUsed)
    BlockRequestMetrics(
      id.rddId,
      id.splitIndex,
      isMiss,
      isDelivered,
      isProbe,
      readNanos,
      buildNanos,
      writeNanos,
      rawBytes
    )
  }

  /** With no pool, a DataFrame's batches stay on the heap, and no writer adds up their sizes. */
  private def weighed(batches: Iterator[Any]): Iterator[Any] = {
    rawBytes = 0
    batches.map { batch =>
      Some(batch).collect { case own: EncodedBatch => rawBytes += own.sizeInBytes }
      batch
    }
  }

  private def charge(took: Long, encoded: Long): Unit = {
    nanos += took
    encodeNanos += encoded
  }

  override def computed[T](records: Iterator[T]): Iterator[T] = {
    val timer = new WriteTimer
    writer = Some(timer)
    timer.timing(records)
  }
}

private object RequestMeter {

  private val collectors = ManagementFactory.getGarbageCollectorMXBeans

  // A concurrent collector's cycles are no pauses.
  private def collectionMillis: Long =
    collectors.stream.filter(!_.getName.contains("Cycles")).mapToLong(_.getCollectionTime).sum
}
