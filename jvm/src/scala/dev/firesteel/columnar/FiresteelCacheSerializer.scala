package dev.firesteel.columnar

import dev.firesteel.conf.Settings
import dev.firesteel.governance.VisitMeter
import dev.firesteel.serializer.SqlTable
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
      input.mapPartitions(rows => newWriter().fromRows(VisitMeter.computed(rows)))
  }

  override def convertColumnarBatchToCachedBatch(
      input: RDD[ColumnarBatch],
      schema: Seq[Attribute],
      level: StorageLevel,
      conf: SQLConf
  ): RDD[CachedBatch] = {
    val newWriter = writers(input, schema, conf)
    input.mapPartitions(vectors => newWriter().fromVectors(VisitMeter.computed(vectors)))
  }

  override def buildFilter(
      predicates: Seq[Expression],
      columns: Seq[Attribute]
  ): (Int, Iterator[CachedBatch]) => Iterator[CachedBatch] = {
    // A seeded rand() must see the same rows as it would without the cache.
    val usable = if (predicates.forall(_.deterministic)) predicates else Nil
    val ordinals = columns.map(_.exprId).zipWithIndex.toMap
    val (skip, tests) = (BatchFilter(usable, ordinals), RowTest.all(usable, ordinals))
    (_, batches) => skip(batches).map(batch => new TestedTable(batch.asInstanceOf[SqlTable], tests))
  }

  override def convertCachedBatchToColumnarBatch(
      input: RDD[CachedBatch],
      cached: Seq[Attribute],
      wanted: Seq[Attribute],
      conf: SQLConf
  ): RDD[ColumnarBatch] = {
    val selection = select(cached, wanted)
    pruned(input, selection).mapPartitions { batches =>
      val reader = new TableReader(selection)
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
    pruned(input, selection).mapPartitions(new TableReader(selection).rows(_))
  }
}

private object FiresteelCacheSerializer {
  private def writers(input: RDD[_], schema: Seq[Attribute], conf: SQLConf): () => TableWriter = {
    val (types, maxRows) = (schema.map(_.dataType).toVector, math.max(conf.columnBatchSize, 1))
    val compression = Settings.Codec(input.context.getConf)
    () => new TableWriter(types, maxRows, compression)
  }

  private def pruned(input: RDD[CachedBatch], selection: Seq[Selected]): RDD[CachedBatch] =
    new PrunedBatches(input, Array.range(0, Statistics.Columns) ++ selection.flatMap(_.flatColumns))

  private def select(cached: Seq[Attribute], wanted: Seq[Attribute]): Seq[Selected] = {
    val byId = cached.map(_.exprId).zip(Selected.all(cached.map(_.dataType))).toMap
    wanted.map(column => byId(column.exprId)).toVector
  }
}
