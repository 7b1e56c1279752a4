package dev.firesteel.columnar

import dev.firesteel.conf.Settings
import dev.firesteel.governance.VisitMeter
import dev.firesteel.serializer.SqlTable
import org.apache.spark.annotation.Private
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.columnar.{CachedBatch, CachedBatchSerializer}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnarBatch}
import org.apache.spark.storage.StorageLevel

/** The format of cached DataFrames. The plugin names it in `spark.sql.cache.serializer`. */
@Private final class FiresteelCacheSerializer extends CachedBatchSerializer {
  import FiresteelCacheSerializer._

  override def supportsColumnarInput(schema: Seq[Attribute]): Boolean =
    schema.forall(column => Packed.isKnown(column.dataType))

  /** Overrides a method of later Spark releases, which would turn an adaptive plan's rows into vectors first. */
  def convertToColumnarPlanIfPossible(plan: SparkPlan): SparkPlan = plan match {
    case WholeStageCodegenExec(transition: ColumnarToRowTransition) =>
      transition.child match {
        case InputAdapter(vectors) => vectors
        case _ => plan
      }
    case transition: ColumnarToRowTransition => transition.child
    case _ => plan
  }

  override def convertInternalRowToCachedBatch(
      input: RDD[InternalRow],
      schema: Seq[Attribute],
      level: StorageLevel,
      conf: SQLConf
  ): RDD[CachedBatch] = {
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

  override def supportsColumnarOutput(schema: StructType): Boolean = schema.forall { column =>
    Layout.of(column.dataType).exists(layout => layout.children.isEmpty || CopiesKeepNulls && nests(layout.dataType))
  }

  override def vectorTypes(columns: Seq[Attribute], conf: SQLConf): Option[Seq[String]] =
    Some(columns.map(_ => classOf[CachedVector].getName))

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

  /** Early 3.5 releases drop the nulls of an array that they copy out of a vector. */
  private val CopiesKeepNulls = classOf[ColumnarArray].getDeclaredMethods.exists(_.getName == "setNullBits")

  /** Whether Spark's views of nested vectors can get and copy this type. If not, the table is read as rows. */
  private def nests(dataType: DataType): Boolean = dataType match {
    case ArrayType(element, _) => nests(element)
    case MapType(key, value, _) => nests(key) && nests(value)
    case struct: StructType => struct.forall(field => nests(field.dataType))
    case BooleanType | BinaryType | DateType | TimestampType | TimestampNTZType => true
    case _: NumericType | _: StringType | _: YearMonthIntervalType | _: DayTimeIntervalType => true
    case _ => false
  }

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
