package dev.firesteel.sql.scan

import dev.firesteel.store.CurrentRequest
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.{Partition, TaskContext}

/** Opens each cached partition with word of the flat columns that will be decoded. */
private[firesteel] final class PrunedBatchesRDD(cached: RDD[CachedBatch], columns: Array[Int])
    extends RDD[CachedBatch](cached) {
  override protected def getPartitions: Array[Partition] = firstParent[CachedBatch].partitions

  override def compute(partition: Partition, task: TaskContext): Iterator[CachedBatch] =
    CurrentRequest.withColumns(columns)(firstParent[CachedBatch].iterator(partition, task))
}
