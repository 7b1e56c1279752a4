package dev.firesteel.sql.files

import dev.firesteel.conf.Settings

/** The settings that are known to leave the rows of a split alone. Each is a whole key, so a new one is a miss. */
private[files] object HarmlessSettings {

  /** They differ between applications, or between statements, without the user's asking. */
  private val Incidental = Set(
    "spark.databricks.delta.lastCommitVersionInSession",
    "spark.sql.artifact.isolation.alwaysApplyClassloader",
    "spark.sql.artifact.isolation.enabled",
    "spark.sql.cache.serializer",
    "spark.sql.catalogImplementation",
    "spark.sql.extensions",
    "spark.sql.queryExecutionListeners",
    "spark.sql.thriftserver.scheduler.pool",
    "spark.sql.warehouse.dir",
    "fs.s3a.access.key",
    "fs.s3a.buffer.dir",
    "fs.s3a.session.token",
    "hadoop.tmp.dir",
    "hive.metastore.warehouse.dir",
    "hive.query.id",
    "hive.session.id"
  )

  /** They shape the plan. What they change of a scan, such as its splits, is in the key in its own right. */
  private val OfPlans = Set(
    "spark.sql.adaptive.advisoryPartitionSizeInBytes",
    "spark.sql.adaptive.applyFinalStageShuffleOptimizations",
    "spark.sql.adaptive.autoBroadcastJoinThreshold",
    "spark.sql.adaptive.coalescePartitions.enabled",
    "spark.sql.adaptive.enabled",
    "spark.sql.adaptive.skewJoin.enabled",
    "spark.sql.autoBroadcastJoinThreshold",
    "spark.sql.broadcastTimeout",
    "spark.sql.cbo.enabled",
    "spark.sql.codegen.wholeStage",
    "spark.sql.files.maxPartitionBytes",
    "spark.sql.files.maxPartitionNum",
    "spark.sql.files.minPartitionNum",
    "spark.sql.files.openCostInBytes",
    "spark.sql.join.preferSortMergeJoin",
    "spark.sql.optimizer.dynamicPartitionPruning.enabled",
    "spark.sql.shuffle.partitions",
    "spark.sql.sources.bucketing.autoBucketedScan.enabled"
  )

  /** They apply to rows that have been read: how those are cached, shown, handed to Python or written. */
  private val OfResults = Set(
    "spark.sql.debug.maxToStringFields",
    "spark.sql.execution.arrow.maxRecordsPerBatch",
    "spark.sql.execution.arrow.pyspark.enabled",
    "spark.sql.execution.arrow.pyspark.fallback.enabled",
    "spark.sql.files.maxRecordsPerFile",
    "spark.sql.inMemoryColumnarStorage.batchSize",
    "spark.sql.inMemoryColumnarStorage.compressed",
    "spark.sql.inMemoryColumnarStorage.enableVectorizedReader",
    "spark.sql.inMemoryColumnarStorage.partitionPruning",
    "spark.sql.parquet.compression.codec",
    "spark.sql.redaction.string.regex",
    "spark.sql.repl.eagerEval.enabled",
    "spark.sql.sources.partitionOverwriteMode"
  )

  val keys: Set[String] = Incidental ++ OfPlans ++ OfResults ++ Settings.all.map(_.key)
}
