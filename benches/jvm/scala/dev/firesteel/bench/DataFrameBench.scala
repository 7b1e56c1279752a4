package dev.firesteel.bench

import java.io.File

import org.apache.commons.io.FileUtils
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.storage.StorageLevel

/** Caches tables from Parquet, and queries them. Arguments: the storage level, then the tables. */
object DataFrameBench {
  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().config("spark.sql.shuffle.partitions", "2").getOrCreate()
    val level = StorageLevel.fromString(args(0))
    Measure.report(args.toSeq.tail.map(table => table -> measure(spark, table, level)): _*)
    spark.stop()
  }

  def readAll(frame: DataFrame): Unit = frame.write.format("noop").mode("overwrite").save()

  private def measure(spark: SparkSession, table: String, level: StorageLevel): Map[String, Any] = {
    val frame = spark.read.parquet(DataFrameTables.path(table))
    frame.createOrReplaceTempView("t")
    if (level == StorageLevel.NONE)
      query(spark, table) + ("bytes" -> FileUtils.sizeOf(new File(DataFrameTables.path(table))))
    else {
      val builds = Seq.fill(2) {
        frame.unpersist(blocking = true)
        Measure.seconds(frame.persist(level).count())
      }
      val figures = query(spark, table)
      val (bytes, heap) = (Measure.cachedBytes(spark.sparkContext), Measure.settledHeap)
      spark.sparkContext.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
      val ofBlocks = heap - Measure.settledHeap
      frame.unpersist(blocking = true)
      figures ++ Map[String, Any](
        "build" -> builds.min,
        "bytes" -> bytes,
        "heap" -> ofBlocks,
        "heap with plan" -> (heap - Measure.settledHeap)
      )
    }
  }

  private def query(spark: SparkSession, table: String): Map[String, Any] = {
    val texts = DataFrameTables.queries(table)
    val answers = texts.map(spark.sql(_).collect().map(_.toString).sorted.toSeq.hashCode)
    val times = Measure.steady(texts.map(text => () => spark.sql(text).collect()) :+ (() => readAll(spark.table("t"))))
    Map("answers" -> answers, "queries" -> times)
  }
}

/** Reads none, one and all of 50 columns, at a serialized level and from disk. */
object PruningBench {
  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    val frame =
      spark
        .range(0, 2000000, 1, 2)
        .selectExpr(Seq.tabulate(50)(n => s"${DataFrameTables.uniform(1000000, n)} as c$n"): _*)
    val figures = for (level <- Seq("MEMORY_AND_DISK_SER", "DISK_ONLY")) yield {
      frame.persist(StorageLevel.fromString(level)).count()
      val times = Measure.steady(Seq(0, 1, 50).map { columns => () =>
        frame.selectExpr("count(*)" +: Seq.tabulate(columns)(n => s"sum(c$n)"): _*).collect()
      })
      frame.unpersist(blocking = true)
      level -> times
    }
    Measure.report(figures: _*)
    spark.stop()
  }
}
