package dev.firesteel.sql.scan

import dev.firesteel.ffi.NativeScan
import dev.firesteel.serializer.FiresteelCachedBatch
import dev.firesteel.sql.program.ScanProgram
import org.apache.spark.memory.{MemoryConsumer, TaskMemoryManager}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.storage.memory.firesteel.CoreInternals
import org.apache.spark.util.TaskCompletionListener
import org.apache.spark.{OneToOneDependency, Partition, TaskContext}

/** The rows of a cached table, for the operators of Spark's that a native aggregate has replaced. */
private[firesteel] final class HandBackRDD(cached: RDD[CachedBatch], program: ScanProgram)
    extends RDD[InternalRow](cached) {

  /** The batches to read in the place of the whole partition. Each task has its own copy of an RDD. */
  @transient private[scan] var remaining: Iterator[CachedBatch] = _

  override protected def getPartitions: Array[Partition] = firstParent[CachedBatch].partitions

  override def compute(partition: Partition, task: TaskContext): Iterator[InternalRow] =
    new CachedBatchReader(program, Option(remaining).getOrElse(firstParent[CachedBatch].iterator(partition, task))).rows
}

/** @param result what those operators make of `input` */
private[firesteel] final case class HandBack(input: HandBackRDD, result: RDD[InternalRow])

/** Aggregates each cached partition natively, or else has Spark do it.
  *
  * @param isOrdered whether giving out a group in parts would change the bits of its result
  */
private[firesteel] final class AggregateRDD(
    cached: RDD[CachedBatch],
    program: ScanProgram,
    fields: Int,
    budget: Long,
    isOrdered: Boolean,
    handBack: Option[HandBack],
    metrics: ScanMetrics
) extends RDD[InternalRow](cached.context, (cached :: handBack.map(_.result).toList).map(new OneToOneDependency(_))) {
  override protected def getPartitions: Array[Partition] = firstParent[CachedBatch].partitions

  override def compute(partition: Partition, task: TaskContext): Iterator[InternalRow] = {
    val work = new Work(firstParent[CachedBatch].iterator(partition, task), task)
    val groups = new NativeRows(work.scan, fields, () => work.advance(), metrics.output)
    // The first rows are asked for here, so that the usual partition needs no second iterator around them.
    val hasGroups = groups.hasNext
    def bySpark = work.leftOver.fold[Iterator[InternalRow]](Iterator.empty) { remaining =>
      handBack.get.input.remaining = if (hasGroups) remaining else null
      handBack.get.result.iterator(partition, task).map { row =>
        metrics.output(1)
        row
      }
    }
    if (work.isDone && work.leftOver.isEmpty) groups else groups ++ bySpark
  }

  private final class Work(batches: Iterator[CachedBatch], task: TaskContext) {
    val scan: NativeScan = CachedBatchReader.open(program)
    var isDone = false

    /** Set once Spark must go on from here. If no group has been given out, it starts again, and so keeps its order. */
    var leftOver: Option[Iterator[CachedBatch]] = None

    private val memory = new GroupMemory(CoreInternals.memoryOf(task))
    private var hasEmitted = false
    private var peak = 0L
    task.addTaskCompletionListener(memory)

    /** Adds batches until their end, or until the groups outgrow their memory. Returns whether to give the groups out. */
    def advance(): Boolean = {
      memory.release()
      val hasGroups = !isDone && fill()
      hasEmitted = true
      if (!hasGroups) scan.close()
      hasGroups
    }

    private def fill(): Boolean = {
      var isFull = false
      while (!isFull && leftOver.isEmpty && batches.hasNext) {
        val batch = batches.next().asInstanceOf[FiresteelCachedBatch]
        val passing = scan.advance(batch.columns, batch.numRows, batch.sizeInBytes)
        if (passing == NativeScan.Unusual) leftOver = Some(Iterator.single(batch) ++ batches)
        else {
          batch.done()
          metrics.batch(batch.numRows, passing)
          isFull = !hold(scan.groupBytes)
          if (isFull && isOrdered) leftOver = Some(batches)
        }
      }
      isDone = !isFull || leftOver.nonEmpty
      if (leftOver.nonEmpty) metrics.handedBack()
      leftOver.isEmpty || hasEmitted
    }

    private def hold(bytes: Long): Boolean = {
      if (bytes > peak) {
        metrics.held(bytes - peak)
        peak = bytes
      }
      bytes <= GroupMemory.FreeBytes || bytes <= budget && memory.hold(bytes)
    }
  }
}

/** Charges a native table of groups to its task, as Spark does its own. */
private final class GroupMemory(manager: TaskMemoryManager)
    extends MemoryConsumer(manager, manager.getTungstenMemoryMode)
    with TaskCompletionListener {
  def hold(bytes: Long): Boolean = bytes <= getUsed || {
    acquireMemory(bytes - getUsed)
    bytes <= getUsed
  }

  def release(): Unit = if (getUsed > 0) freeMemory(getUsed)

  override def onTaskCompletion(task: TaskContext): Unit = release()

  override def spill(size: Long, trigger: MemoryConsumer): Long = 0
}

private object GroupMemory {

  /** So little counts as the scan's own working memory. */
  val FreeBytes: Long = 64L << 10
}
