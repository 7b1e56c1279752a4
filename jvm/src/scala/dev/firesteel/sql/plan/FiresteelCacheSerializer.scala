package dev.firesteel.sql.plan

import dev.firesteel.conf.Settings
import dev.firesteel.serializer.FiresteelCachedBatch
import dev.firesteel.sql.BatchStatistics
import dev.firesteel.sql.scan.{
  BatchFilter,
  CachedBatchReader,
  FilteredBatch,
  PrunedBatchesRDD,
  RowPredicate,
  SelectedColumn
}
import dev.firesteel.sql.write.CachedBatchWriter
import dev.firesteel.store.CurrentRequest
import org.apache.spark.annotation.Private
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.columnar.{CachedBatch, CachedBatchSerializer}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.storage.StorageLevel

/** The format of cached DataFrames. The plugin names it in `spark.sql.cache.serializer`. */
@Private final class FiresteelCacheSerializer extends CachedBatchSerializer {
  import FiresteelCacheSerializer._

  /** Vectors are taken and given all the same, but out of the planner's sight: see [[FileVectors]] and [[VectorScans]]. */
  override def supportsColumnarInput(schema: Seq[Attribute]): Boolean = false
  override def supportsColumnarOutput(schema: StructType): Boolean = false

  override def convertInternalRowToCachedBatch(
      input: RDD[InternalRow],
      schema: Seq[Attribute],
      level: StorageLevel,
      conf: SQLConf
  ): RDD[CachedBatch] = FileVectors.of(schema) match {
    case Some(vectors) => convertColumnarBatchToCachedBatch(vectors, schema, level, conf)
    case None =>
      val newWriter = writers(input, schema, conf)
      input.mapPartitions(rows => newWriter().fromRows(CurrentRequest.computed(rows)))
  }

  override def convertColumnarBatchToCachedBatch(
      input: RDD[ColumnarBatch],
      schema: Seq[Attribute],
      level: StorageLevel,
      conf: SQLConf
  ): RDD[CachedBatch] = {
    val newWriter = writers(input, schema, conf)
    input.mapPartitions(vectors => newWriter().fromVectors(CurrentRequest.computed(vectors)))
  }

  override def buildFilter(
      predicates: Seq[Expression],
      columns: Seq[Attribute]
  ): (Int, Iterator[CachedBatch]) => Iterator[CachedBatch] = {
    // A seeded rand() must see the same rows as it would without the cache.
    val usable = if (predicates.forall(_.deterministic)) predicates else Nil
    val ordinals = columns.map(_.exprId).zipWithIndex.toMap
    val (skip, tests) = (BatchFilter(usable, ordinals), RowPredicate.all(usable, ordinals))
    (_, batches) => skip(batches).map(batch => new FilteredBatch(batch.asInstanceOf[FiresteelCachedBatch], tests))
  }

  override def convertCachedBatchToColumnarBatch(
      input: RDD[CachedBatch],
      cached: Seq[Attribute],
      wanted: Seq[Attribute],
      conf: SQLConf
  ): RDD[ColumnarBatch] = {
    val selection = select(cached, wanted)
    pruned(input, selection).mapPartitions { batches =>
      val reader = new CachedBatchReader(selection)
      batches.map(reader.vectorsOf)
    }
  }

  override def convertCachedBatchToInternalRow(
      input: RDD[CachedBatch],
      cached: Seq[Attribute],
      wanted: Seq[Attribute],
      conf: SQLConf
  ): RDD[InternalRow] = {
    val selection = select(cached, wanted)
    pruned(input, selection).mapPartitions(new CachedBatchReader(selection).rows(_))
  }
}

private object FiresteelCacheSerializer {
  private def writers(input: RDD[_], schema: Seq[Attribute], conf: SQLConf): () => CachedBatchWriter = {
    val (types, maxRows) = (schema.map(_.dataType).toVector, math.max(conf.columnBatchSize, 1))
    val compression = Settings.CompressionMode(input.context.getConf)
    () => new CachedBatchWriter(types, maxRows, compression)
  }

  private def pruned(input: RDD[CachedBatch], selection: Seq[SelectedColumn]): RDD[CachedBatch] =
    new PrunedBatchesRDD(input, Array.range(0, BatchStatistics.Columns) ++ selection.flatMap(_.flatColumns))

  private def select(cached: Seq[Attribute], wanted: Seq[Attribute]): Seq[SelectedColumn] = {
    val byId = cached.map(_.exprId).zip(SelectedColumn.all(cached.map(_.dataType))).toMap
    wanted.map(column => byId(column.exprId)).toVector
  }
}
