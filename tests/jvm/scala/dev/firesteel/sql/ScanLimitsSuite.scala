package dev.firesteel.sql

import java.util.concurrent.atomic.AtomicLong

import dev.firesteel.{Slow, SparkSuite}
import org.apache.spark.sql.functions.{col, expr, sum, udf, when}
import org.apache.spark.sql.{Column, DataFrame, SparkSession}

/** A scan's planning and memory are bounded, whatever the query. `test_scan_memory.py` measures the process itself. */
class ScanLimitsSuite extends SparkSuite {
  import Answers._

  /** A scan may keep about 2 MB. */
  private def withLittleOverhead(settings: (String, String)*)(body: SparkSession => Unit): Unit = {
    val shared = Seq("spark.executor.memoryOverhead" -> "36m", "spark.sql.shuffle.partitions" -> "2")
    withSpark("local[1]", shared ++ settings: _*)(_ => body(SparkSession.active))
  }

  private def numbers(spark: SparkSession, count: Int) = spark.range(0, count.toLong, 1, 2).toDF()

  private def stepsOf(query: DataFrame) = nativeIn(query).head.pipeline.listing.size

  test("what a scan keeps leaves in parts once it outgrows its share, and large values go a few at a time", Slow) {
    withLittleOverhead() { spark =>
      val many = agreeing(numbers(spark, 600000).selectExpr("id", "id * 7919 % 150000 as key"))(
        _.groupBy("key")
          .agg(sum("id").as("n"), expr("first(id) as one"))
          .selectExpr("count(*)", "sum(n * key)", "sum(one)"),
        _.selectExpr("id", "rank() over (partition by key order by id desc) as n").where("n = 1").selectExpr("sum(id)"),
        _.groupBy(expr("id % 3")).agg(expr("hash(collect_list(key))"), expr("median(key)")),
        _.selectExpr("max(sha1(string(id div 2)))")
      )
      assert(many.take(2).forall(nativeCount(_, "numOutputRows") > 300000))
      assert(many.forall(nativeCount(_, "peakMemory") < 2 * (8 << 20)), many.map(nativeCount(_, "peakMemory")))

      val large =
        agreeing(numbers(spark, 2).selectExpr("repeat(string(id), 60000) as text", "sequence(1, 4096) as items"))(
          _.selectExpr("text", "explode(items) as n")
            .groupBy("text", "n")
            .count()
            .selectExpr("count(*)", "max(length(text))"),
          _.selectExpr("text", "explode(items) as n")
            .selectExpr("sum(hash(concat(text, n)))", "max(md5(repeat(text, n % 3)))")
        )
      assert(
        large.forall(query =>
          nativeWork(query).contains("explode aggregate") && nativeCount(query, "peakMemory") < (2 << 20)
        )
      )
    }
  }

  test("grouping sets take whole vectors in turn, unless the order of errors could show") {
    withLittleOverhead("spark.sql.ansi.enabled" -> "true") { spark =>
      val queries = agreeing(numbers(spark, 50000).selectExpr("id", "id % 7 as a", "string(id % 300) as b"))(
        _.rollup("a", "b").agg(sum("id"), expr("sum(sqrt(id))"), expr("last(id)")),
        _.groupBy("a").agg(expr("count(distinct b)"), expr("count(distinct id)")),
        _.rollup("a", "b").agg(expr("sum(id * id)"))
      )
      val replays = queries.map(nativeIn(_).head.pipeline.listing.exists(_.contains("copies of each vector")))
      assert(replays == Seq(true, true, false))
    }
  }

  test("with off-heap memory, a scan is charged to that") {
    withLittleOverhead("spark.memory.offHeap.enabled" -> "true", "spark.memory.offHeap.size" -> "200m") { spark =>
      val query =
        agreeing(numbers(spark, 600000))(_.groupBy(expr("id * 7919 % 150000")).count().selectExpr("max(count)")).head
      assert(nativeCount(query, "numOutputRows") == 150000)
    }
  }

  test("a program grows as its plan does, and a killed task stops within a vector") {
    withLittleOverhead() { spark =>
      val table = numbers(spark, 40000).selectExpr("id", "double(id) as x", "concat('text ', id) as u")
      def repeated(times: Int, name: String)(change: (Column, Int) => Column)(frame: DataFrame) =
        (1 to times).foldLeft(frame)((soFar, step) => soFar.withColumn(name, change(col(name), step)))
      val clipped = repeated(20, "x")((x, step) => when(x > 40000 - step, 0.0).otherwise(x)) _
      val relabelled = repeated(10, "u")((u, step) =>
        when(col("id") % 11 === step, u).when(col("id") % 97 === step, "x").otherwise(u)
      ) _
      val anyOf = (0 until 1000).map(n => s"id * 3 = ${n * 7}").mkString(" or ")
      val queries = agreeing(table)(
        clipped(_).agg(sum("x")),
        clipped(_).orderBy("x", "id").limit(3),
        relabelled(_).selectExpr("count(distinct u)"),
        _.where(anyOf).groupBy().count()
      )
      assert(queries.map(nativeWork) == Seq("aggregate", "top", "aggregate", "filter aggregate"))
      assert(queries.take(3).forall(stepsOf(_) < 150))

      val items = numbers(spark, 1).selectExpr("sequence(1, 3000000) as items").cache()
      val killing = udf { (item: Int) =>
        if (ScanLimitsSuite.calls.incrementAndGet() == 1) {
          SparkSession.getDefaultSession.get.sparkContext.cancelAllJobs()
          while (!org.apache.spark.TaskContext.get().isInterrupted()) Thread.`yield`()
        }
        item
      }
      assertThrows[Exception](items.selectExpr("explode(items) as item").agg(sum(killing(col("item")))).collect())
      assert(numbers(spark, 1).count() == 1 && ScanLimitsSuite.calls.get <= 10240)
    }
  }
}

private object ScanLimitsSuite {
  val calls = new AtomicLong
}
