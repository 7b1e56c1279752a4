package dev.firesteel.sql.scan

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
  private var peak = 0L

  def batch(rows: Int, isWanted: Boolean): Unit =
    if (!isWanted) {
      own("skippedRows").add(rows.toLong)
      own("skippedBatches").add(1)
    } else {
      scanned.add(rows.toLong)
      for ((partitions, batches) <- read) {
        if (isFirst) partitions.add(1)
        batches.add(1)
      }
      isFirst = false
    }

  def partitionEnded(): Unit = isFirst = true

  def advanced(ready: Int, dropped: Long): Unit = {
    own("numOutputRows").add(ready.toLong)
    own("skippedRows").add(dropped)
  }

  def asked(rows: Int): Unit = own("askedRows").add(rows.toLong)

  def held(bytes: Long): Unit = if (bytes > peak) {
    own("peakMemory").add(bytes - peak)
    peak = bytes
  }
}

private[firesteel] object ScanMetrics {
  def create(spark: SparkContext): Map[String, SQLMetric] = Map(
    "numOutputRows" -> "number of output rows",
    "skippedRows" -> "rows skipped",
    "skippedBatches" -> "batches skipped",
    "askedRows" -> "values asked of Spark",
    "joinsLeft" -> "joins left to Spark"
  ).map { case (key, name) =>
    key -> SQLMetrics.createMetric(spark, name)
  } +
    ("peakMemory" -> SQLMetrics.createSizeMetric(spark, "peak memory"))

  def apply(own: Map[String, SQLMetric], scan: SparkPlan): ScanMetrics = {
    val read = Some(scan).collect {
      case cache: InMemoryTableScanExec if cache.enableAccumulatorsForTest => (cache.readPartitions, cache.readBatches)
    }
    for ((partitions, batches) <- read) Seq(partitions, batches).foreach(_.reset())
    new ScanMetrics(own, scan.longMetric("numOutputRows"), read)
  }
}
