package dev.firesteel.sql.scan

import dev.firesteel.ffi.NativeScan
import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.util.LongAccumulator

/** What a native operator shows in the SQL tab, and what Spark's scan below it would have counted had it run.
  *
  * @param read Spark's counts of partitions and batches, if it keeps them
  */
private[firesteel] final class ScanMetrics private (
    own: Map[String, SQLMetric],
    scanned: SQLMetric,
    read: Option[(LongAccumulator, LongAccumulator)]
) extends Serializable {
  private var isFirst = true

  /** `passing` may be [[NativeScan.Skipped]]. */
  def batch(rows: Int, passing: Int): Unit = {
    own("skippedRows").add((rows - math.max(passing, 0)).toLong)
    if (passing == NativeScan.Skipped) own("skippedBatches").add(1)
    else {
      scanned.add(rows.toLong)
      for ((partitions, batches) <- read) {
        if (isFirst) partitions.add(1)
        batches.add(1)
      }
      isFirst = false
    }
  }

  def output(rows: Int): Unit = own("numOutputRows").add(rows.toLong)
  def handedBack(): Unit = own("handedBack").add(1)
  def held(bytes: Long): Unit = own("peakMemory").add(bytes)
}

private[firesteel] object ScanMetrics {
  def create(spark: SparkContext): Map[String, SQLMetric] = Map(
    "numOutputRows" -> "number of output rows",
    "skippedRows" -> "rows skipped",
    "skippedBatches" -> "batches skipped",
    "handedBack" -> "times left to Spark"
  ).map { case (key, name) => key -> SQLMetrics.createMetric(spark, name) }

  def apply(own: Map[String, SQLMetric], scan: SparkPlan): ScanMetrics = {
    val read = Some(scan).collect {
      case cache: InMemoryTableScanExec if cache.enableAccumulatorsForTest => (cache.readPartitions, cache.readBatches)
    }
    for ((partitions, batches) <- read) Seq(partitions, batches).foreach(_.reset())
    new ScanMetrics(own, scan.longMetric("numOutputRows"), read)
  }
}
