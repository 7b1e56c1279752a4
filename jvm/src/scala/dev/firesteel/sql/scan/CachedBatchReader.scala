package dev.firesteel.sql.scan

import dev.firesteel.ffi.{Exchange, NativeScan, ScanHost}
import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.sql.program.ScanProgram
import dev.firesteel.store.FiresteelCachedBatch
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}
import org.apache.spark.{InterruptibleIterator, SparkEnv, TaskContext}

/** Runs a native scan over one partition's batches. Use one of its iterators, once. */
private[firesteel] final class CachedBatchReader(
    program: ScanProgram,
    batches: Iterator[CachedBatch],
    metrics: Option[ScanMetrics] = None,
    lookups: Seq[LookupSource] = Nil
) {
  private[this] val task = Option(TaskContext.get())
  private[this] val answers = new SparkAnswers(program)
  private[this] val held = task.filter(_ => lookups.nonEmpty).map(CachedBatchReader.hold(lookups, _))
  private[this] val scan = new NativeScan(program.json, held.toList.flatMap(_.tables(answers)), new Host)
  private[this] val memory = task.map(new ScanMemory(_))
  private[this] val closer = CachedBatchReader.closerOf(scan.closer, memory.toList ++ held, task)
  private[this] var ready = 0
  private[this] var isFinished = false

  /** Each is valid until the next is asked for. */
  def vectors: Iterator[ColumnarBatch] = {
    val firsts = layouts.scanLeft(0)(_ + _.width)
    val columns = layouts.zip(firsts).map { case (layout, first) => new CachedVector(layout, first, scan) }
    val decoded = new ColumnarBatch(columns.toArray[ColumnVector])
    Iterator.continually(advance()).takeWhile(identity).map { _ =>
      columns.foreach(_.beginBatch())
      columns.foreach(_.loaded)
      decoded.setNumRows(ready)
      decoded
    }
  }

  def rows: Iterator[InternalRow] = {
    val native = new NativeRows(scan, program.columns.size, () => advance())
    program.finish.fold[Iterator[InternalRow]](native)(results =>
      native.map(answers.compile(results, sharesWork = false))
    )
  }

  /** The rows as Arrow's record batches, each of which is valid until the next is asked for. */
  def arrow(shape: ArrowShape): Iterator[ArrowMessage] = {
    val forms = shape.formsOf(layouts)
    def cut(isLast: Boolean) = Iterator
      .continually(scan.cutArrow(shape.maxRows, shape.maxBytes, isLast))
      .takeWhile(_ > 0)
      .map(new ArrowMessage(scan, _))
    val full = Iterator.continually(seek()).takeWhile(identity).flatMap { _ =>
      scan.loadArrow(forms)
      cut(isLast = false)
    }
    full ++ cut(isLast = true) ++ closing
  }

  /** The batches that their statistics do not rule out, as they are. */
  def unskipped: Iterator[CachedBatch] =
    batches
      .map(_.asInstanceOf[FiresteelCachedBatch])
      .filter(batch => scan.feed(batch.bytes, batch.numRows, batch.sizeInBytes)) ++ closing

  /** Needed only outside a task, by one who may stop early. */
  def close(): Unit = closer()

  private def layouts = program.columns.map(SqlColumnLayout.stored).toVector

  private def closing: Iterator[Nothing] = {
    close()
    Iterator.empty
  }

  private def advance(): Boolean = {
    val isFound = seek()
    if (!isFound) close()
    isFound
  }

  /** Runs until some rows are ready, or the partition has ended. */
  private def seek(): Boolean = {
    ready = scan.advance()
    while (ready == NativeScan.Drained && !isFinished) {
      feed()
      ready = scan.advance()
    }
    metrics.foreach(_.advanced(math.max(ready, 0), scan.takeDropped()))
    // Spark would have given the rows before the one that failed, and they may have been all that were wanted.
    if (ready == NativeScan.Failed) throw answers.failure
    ready > 0
  }

  private def feed(): Unit =
    if (!batches.hasNext) {
      scan.finish(isLast = true)
      isFinished = true
    } else
      batches.next() match {
        case batch: FiresteelCachedBatch =>
          val isWanted = scan.feed(batch.bytes, batch.numRows, batch.sizeInBytes)
          metrics.foreach(_.batch(batch.numRows, isWanted))
        case end =>
          require(end == CachedBatchReader.EndOfPartition, s"a cached DataFrame has a ${end.getClass.getName}")
          scan.finish(isLast = false)
          metrics.foreach(_.partitionEnded())
      }

  private final class Host extends ScanHost {
    private[this] val killCheck =
      task.fold[Iterator[Nothing]](Iterator.empty)(new InterruptibleIterator(_, Iterator.empty))

    override def answer(question: Int, exchange: Exchange, count: Int, mostBytes: Int): Int = {
      val answered = answers.answer(question, exchange, count, mostBytes)
      metrics.foreach(_.asked(answered))
      answered
    }

    override def mayHold(bytes: Long): Boolean = {
      killCheck.hasNext
      metrics.foreach(_.held(bytes))
      memory.forall(_.mayHold(bytes))
    }
  }
}

private[firesteel] object CachedBatchReader {

  /** Stands among the batches of a pack. */
  case object EndOfPartition extends CachedBatch {
    override def numRows: Int = 0
    override def sizeInBytes: Long = 0
  }

  private def hold(lookups: Seq[LookupSource], task: TaskContext): SharedLookups.Held = {
    val held = new SharedLookups.Held(lookups, task, ScanMemory.forLookups(SparkEnv.get.conf))
    task.addTaskCompletionListener[Unit](_ => held.close())
    held
  }

  /** A scan lasts until its task ends, at the latest. The task holds none of its buffers till then. */
  private def closerOf(closeScan: () => Unit, others: Seq[AutoCloseable], task: Option[TaskContext]): () => Unit = {
    val close = () => {
      closeScan()
      others.foreach(_.close())
    }
    task.foreach(_.addTaskCompletionListener[Unit](_ => close()))
    close
  }
}
