package dev.firesteel.bench

import java.util.concurrent.atomic.AtomicLong

import dev.firesteel.Firesteel
import org.apache.spark.rdd.RDD
import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.sql.functions.{col, udf}
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.storage.StorageLevel

/** The task time that a cache really saves, beside the ledger's figure. Arguments: TPC-H as Parquet, and lineitem as text. */
object SavingsBench {

  /** Runs with or without its cache. */
  private type Pipeline = Boolean => Unit

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().config("spark.sql.shuffle.partitions", "2").getOrCreate()
    val millis = new AtomicLong
    spark.sparkContext.addSparkListener(new SparkListener {
      override def onTaskEnd(event: SparkListenerTaskEnd): Unit = millis.addAndGet(event.taskMetrics.executorRunTime)
    })
    def totals = (Firesteel.report(spark).totals.get("saved_seconds").asInstanceOf[Double], millis.get / 1e3)
    def run(pipeline: Pipeline, isCached: Boolean) = {
      val (claimed, spent) = totals
      pipeline(isCached)
      val after = totals
      Firesteel.release(spark, "*")
      (after._1 - claimed, after._2 - spent)
    }
    val figures = pipelines(spark, args(0), args(1)).map { case (name, pipeline) =>
      // The first round warms the JVM. A saving is the difference of two larger times, so it needs several more.
      val (saved, claimed) = Seq
        .fill(6) {
          val ((_, uncached), (claim, cached)) = (run(pipeline, isCached = false), run(pipeline, isCached = true))
          (uncached - cached, claim)
        }
        .tail
        .unzip
      Seq[Any](name, Measure.median(saved), Measure.median(claimed))
    }
    Measure.report("pipelines" -> figures)
    spark.stop()
  }

  private def pipelines(spark: SparkSession, parquet: String, text: String): Seq[(String, Pipeline)] = {
    def table(name: String) = spark.read.parquet(s"$parquet/$name.parquet")
    def parsed(format: String) = spark.read.schema(table("lineitem").schema).format(format).load(s"$text/$format")
    def queried(source: => DataFrame)(queries: String*): Pipeline = isCached => {
      (if (isCached) source.cache() else source).createOrReplaceTempView("t")
      queries.foreach(spark.sql(_).collect())
    }
    def ofRecords(records: => RDD[_]): Pipeline = isCached => {
      val rdd = if (isCached) records.persist(StorageLevel.MEMORY_AND_DISK_SER) else records
      for (_ <- 1 to 4) rdd.filter(_ != null).count()
    }
    val byFlag = "select l_returnflag, sum(l_quantity) from t group by 1"
    val words = udf((comment: String) => comment.split("\\W+").map(_.toUpperCase).distinct.length)
    def scored = table("orders").withColumn("words", words(col("o_comment")))
    def joined = table("lineitem").join(table("orders"), col("l_orderkey") === col("o_orderkey"))
    def lines = spark.sparkContext.textFile(s"$text/csv").map(_.split(","))
    Seq(
      "Parquet, a few columns read" -> queried(table("lineitem"))(
        "select count(*) from t",
        byFlag,
        "select max(l_tax) from t"
      ),
      "Parquet, all columns read" -> queried(table("lineitem"))(Seq.fill(6)("select max(hash(*)) from t"): _*),
      "CSV, a few columns read" -> queried(parsed("csv"))(Seq.fill(6)(byFlag): _*),
      "JSON, filtered" -> queried(parsed("json"))(
        (1 to 4).map(n => s"select max(l_comment) from t where l_linenumber = $n"): _*
      ),
      "an aggregate" -> queried(
        table("lineitem").groupBy("l_partkey").sum("l_quantity", "l_tax").toDF("part", "items", "tax")
      )(
        "select max(items), max(tax) from t",
        "select * from t order by items desc limit 5",
        "select count(*) from t where tax > 1",
        "select avg(items / tax) from t where tax > 0"
      ),
      "a join" -> queried(joined.select("o_orderpriority", "o_custkey", "l_quantity", "l_shipmode"))(
        "select o_orderpriority, sum(l_quantity) from t group by 1",
        "select l_shipmode, max(o_custkey) from t group by 1",
        "select count(*) from t where l_shipmode = 'AIR'"
      ),
      "a UDF that is read" -> queried(scored)(Seq.fill(4)("select words, count(*) from t group by 1"): _*),
      "a UDF that is not read" -> queried(scored)(Seq.fill(4)("select max(o_totalprice) from t"): _*),
      "an RDD parsed from text" -> ofRecords(lines.map(values => (values(0).toLong, values(5).toDouble, values(14)))),
      "an RDD after a shuffle" -> ofRecords(
        lines.map(values => values(0).toLong -> values(14)).groupByKey(2).mapValues(_.toVector.sorted.mkString)
      )
    )
  }
}
