package dev.firesteel.advisor

import java.util.UUID

import dev.firesteel.conf.{Compression, Settings}
import org.apache.spark.rdd.{PartitionPruningRDD, RDD}
import org.apache.spark.scheduler.{SparkListener, SparkListenerStageCompleted, SparkListenerStageSubmitted}
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.types.DataType
import org.apache.spark.storage.StorageLevel
import org.apache.spark.{Partition, SparkContext, TaskContext}

/** What caching a DataFrame would take. Times are task time for one pass over all of it. */
private[firesteel] final case class CacheEstimate(
    rows: Long,
    bytes: Long,
    level: StorageLevel,
    computeSeconds: Double,
    writeSeconds: Double,
    readSeconds: Double
)

/** Tries caching on the first rows of a few partitions, and scales what it finds.
  *
  * @param freeBytes the room for caches that all executors have left
  * @param awaitEvents lets listeners catch up with the jobs that have ended
  */
private[firesteel] final class Advisor(
    spark: SparkContext,
    isNative: Boolean,
    isCached: Dataset[_] => Boolean,
    freeBytes: () => Long,
    awaitEvents: () => Unit
) {
  import Advisor._

  def advise(data: Dataset[_], uses: Int, replicas: Int): Verdict = {
    require(uses >= 1 && replicas >= 1, s"uses and replicas must be at least 1, but are $uses and $replicas")
    new Verdict(uses, estimate(data, replicas))
  }

  private def estimate(data: Dataset[_], replicas: Int): CacheEstimate = {
    require(!data.isStreaming, "A streaming DataFrame cannot be cached")
    require(!isCached(data), "This DataFrame is cached already. The report says what it earns.")

    // A plan of its own, so that no shuffle of an earlier action is reused.
    val query = data.select("*").queryExecution
    val ((source, samples), upstreamNanos) = timingStages {
      SQLExecution.withSQLConfPropagated(query.sparkSession) {
        val rows = query.toRdd
        val batchRows = query.sparkSession.sessionState.conf.columnBatchSize
        val types = data.schema.map(_.dataType).toVector
        (
          rows,
          new SamplingRDD(rows, types, batchRows, Some(Settings.CompressionMode(spark.getConf)).filter(_ => isNative))
            .collect()
        )
      }
    }
    val partitions = source.getNumPartitions
    val sampled = samples.map(_.rows).sum
    val rows =
      if (samples.length == partitions && samples.forall(_.isWhole)) sampled
      else if (upstreamNanos > 0) SQLExecution.withSQLConfPropagated(query.sparkSession)(source.count())
      else data.count()
    require(sampled > 0 || rows == 0, "The sampled partitions of this DataFrame are empty. Coalesce it, and ask again.")
    def scaled(figure: PartitionSample => Long) =
      samples.map(figure).sum.toDouble * rows.toDouble / math.max(sampled, 1).toDouble
    val startNanos =
      if (samples.isEmpty) 0L else samples.map(_.startNanos).sorted.apply((samples.length - 1) / 2) * partitions
    val computeNanos = (upstreamNanos + startNanos).toDouble + scaled(_.computeNanos)
    val bytes = math.round(scaled(_.bytes))
    CacheEstimate(
      rows,
      bytes,
      levelFor(bytes, replicas),
      computeNanos / 1e9,
      scaled(_.writeNanos) * replicas / 1e9,
      scaled(_.readNanos) / 1e9
    )
  }

  private def levelFor(bytes: Long, replicas: Int): StorageLevel = {
    val free = freeBytes()
    val needed = bytes * replicas
    // Partitions do not spread evenly, so it needs room to spare before it can do without disk.
    StorageLevel(
      useDisk = needed > free / 2,
      useMemory = needed / 10 <= free,
      useOffHeap = false,
      deserialized = false,
      replicas
    )
  }

  /** Also gives the task time of the shuffles and broadcasts that `work` had to run first. */
  private def timingStages[T](work: => T): (T, Long) = {
    val tag = UUID.randomUUID.toString
    val millis = scala.collection.concurrent.TrieMap.empty[Int, Long]
    val listener = new SparkListener {
      override def onStageSubmitted(event: SparkListenerStageSubmitted): Unit =
        if (
          Option(event.properties)
            .exists(_.getProperty(TagKey) == tag) && event.stageInfo.rddInfos.head.name != classOf[
            SamplingRDD
          ].getSimpleName
        ) {
          millis(event.stageInfo.stageId) = 0
        }

      override def onStageCompleted(event: SparkListenerStageCompleted): Unit =
        millis.replace(event.stageInfo.stageId, event.stageInfo.taskMetrics.executorRunTime)
    }
    spark.addSparkListener(listener)
    spark.setLocalProperty(TagKey, tag)
    try {
      val result = work
      awaitEvents()
      (result, millis.values.sum * 1000000)
    } finally {
      spark.setLocalProperty(TagKey, null)
      spark.removeSparkListener(listener)
    }
  }
}

private object Advisor {
  private val Partitions = 8
  private val TagKey = "firesteel.advice"

  /** An RDD of its own, since the time to open a partition counts. */
  private final class SamplingRDD(
      @transient private val rows: RDD[InternalRow],
      types: Seq[DataType],
      batchRows: Int,
      compression: Option[Compression]
  ) extends RDD[PartitionSample](PartitionPruningRDD.create(rows, isPicked(rows.getNumPartitions))) {
    override protected def getPartitions: Array[Partition] = firstParent[InternalRow].partitions

    override def compute(partition: Partition, task: TaskContext): Iterator[PartitionSample] =
      Iterator(PartitionSample(() => firstParent[InternalRow].iterator(partition, task), types, batchRows, compression))
  }

  private def isPicked(count: Int): Int => Boolean =
    (0 until Partitions).map(n => (n.toLong * count / Partitions).toInt).toSet
}
