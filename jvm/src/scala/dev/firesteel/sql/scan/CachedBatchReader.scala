package dev.firesteel.sql.scan

import dev.firesteel.ffi.{Exchange, NativeScan, ScanHost}
import dev.firesteel.store.FiresteelCachedBatch
import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.sql.program.ScanProgram
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}
import org.apache.spark.{InterruptibleIterator, TaskContext}

/** Runs a native scan over one partition's batches. Use one of its iterators, once. */
private[firesteel] final class CachedBatchReader(
    program: ScanProgram,
    batches: Iterator[CachedBatch],
    metrics: Option[ScanMetrics] = None
) {
  private[this] val task = Option(TaskContext.get())
  private[this] val answers = new SparkAnswers(program)
  private[this] val scan = new NativeScan(program.json, new Host)
  private[this] val memory = task.map(new ScanMemory(_))
  private[this] val closer = CachedBatchReader.closerOf(scan.closer, memory, task)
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
    program.finish.fold[Iterator[InternalRow]](native)(results => native.map(answers.compile(results, sharesWork = false)))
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
    batches.map(_.asInstanceOf[FiresteelCachedBatch]).filter(batch => scan.feed(batch.bytes, batch.numRows, batch.sizeInBytes)) ++ closing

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
    if (batches.hasNext) {
      val batch = batches.next().asInstanceOf[FiresteelCachedBatch]
      val isWanted = scan.feed(batch.bytes, batch.numRows, batch.sizeInBytes)
      metrics.foreach(_.batch(batch.numRows, isWanted))
    } else {
      scan.finish()
      isFinished = true
    }

  private final class Host extends ScanHost {
    private[this] val killCheck = task.fold[Iterator[Nothing]](Iterator.empty)(new InterruptibleIterator(_, Iterator.empty))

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

private object CachedBatchReader {

  /** A scan lasts until its task ends, at the latest. The task holds none of its buffers till then. */
  private def closerOf(closeScan: () => Unit, memory: Option[ScanMemory], task: Option[TaskContext]): () => Unit = {
    val close = () => {
      closeScan()
      memory.foreach(_.close())
    }
    task.foreach(_.addTaskCompletionListener[Unit](_ => close()))
    close
  }
}
