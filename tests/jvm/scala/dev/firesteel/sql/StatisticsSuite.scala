package dev.firesteel.sql

import dev.firesteel.{ClusterSuite, Slow}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{expr, udf}
import org.apache.spark.sql.types.Decimal

/** What the planner is told of a cache's columns, and the joins that are broadcast for it. */
class StatisticsSuite extends ClusterSuite {
  import Answers._

  private val Threshold = "spark.sql.autoBroadcastJoinThreshold" -> "100k"

  private def sales = spark.range(0, 50000, 1, 2).selectExpr("id", "id % 2500 as item")

  /** Spark takes any two of its columns for over 1 MB. The notes are that large, though they encode to little. */
  private def items = spark
    .range(0, 2000, 1, 2)
    .selectExpr("id as key", "concat('kind', id % 9) as kind", "repeat('n', 1500) as notes")

  private def joined(small: DataFrame) = sales.join(small, expr("item = key"))

  /** Checks each query's answer, and gives whether it was broadcast for its measured size. */
  private def measured(settings: (String, Any)*)(queries: (DataFrame => DataFrame)*): Seq[Boolean] =
    withConf(spark, Threshold +: settings: _*) {
      val expected = queries.map(query => of(query(items)))
      items.cache().count()
      try
        for ((query, answer) <- queries.map(_(items)).zip(expected)) yield {
          assert(of(query) == answer)
          find(query.queryExecution.executedPlan)(_.nodeName == "MeasuredInCache").nonEmpty
        }
      finally items.unpersist(blocking = true)
    }

  private def byKind(small: DataFrame) = joined(small).groupBy("kind").count()

  test("the planner has each column's nulls, extremes and size, also after a block is computed again") {
    val frame = spark
      .range(0, 1000, 1, 4)
      .selectExpr(
        "if(id < 300, null, int(id)) as whole",
        "-id / 4 as float",
        "cast(id / 100 as decimal(9,2)) as decimal",
        "if(id % 2 = 0, null, 'abcde') as text",
        "double('nan') * id as nan",
        "int(null) as nothing"
      )
    frame.cache().count()
    loseBlocks(0 to 0)
    frame.select("*").collect()
    val planned = withConf(spark, "spark.sql.cbo.enabled" -> true)(frame.select("*").queryExecution.optimizedPlan.stats)
    val stats = planned.attributeStats.toSeq.map { case (column, own) =>
      column.name -> Seq(own.nullCount.map(_.toInt), own.min, own.max, own.avgLen).flatten
    }
    val expected = Map[String, Seq[Any]](
      "whole" -> Seq(300, 300, 999, 4),
      "float" -> Seq[Any](0, -249.75, 0.0, 8),
      "decimal" -> Seq(0, Decimal("0.00"), Decimal("9.99"), 8),
      "text" -> Seq(500, 5)
    )
    assert(stats.toMap == expected)
    withConf(spark, "spark.sql.cbo.enabled" -> true) {
      val query = frame.as("a").join(frame.as("b"), Seq("whole"), "left").where("a.text = 'abcde' and a.float < -100")
      assert(query.groupBy("whole").count().count() == 300)
    }
  }

  test("a wide table of which a join needs two narrow columns is broadcast, unless a session says no", Slow) {
    for (adaptive <- Seq(true, false)) assert(measured("spark.sql.adaptive.enabled" -> adaptive)(byKind) == Seq(true))
    for (off <- Seq[(String, Any)]("spark.firesteel.statistics" -> false, Threshold._1 -> -1))
      assert(measured(off)(byKind) == Seq(false))
    assert(measured()(small => byKind(small.hint("merge"))) == Seq(false))
  }

  test("a filtered side is measured, and broadcast only if what passes is small") {
    def notes(condition: String)(small: DataFrame) = joined(small.where(condition)).selectExpr("max(notes)", "sum(id)")
    assert(measured()(notes("key % 100 = 3"), notes("key % 2 = 1")) == Seq(true, false))
  }

  test("nothing whose size or time is unknown is broadcast") {
    val slow = udf((key: Long) => key < 5)
    val unknown = measured()(
      small => joined(small).selectExpr("max(notes)"),
      small => byKind(small.selectExpr("key", "repeat(kind, 200) as kind")),
      small => byKind(small.selectExpr("key", "explode(array_repeat(kind, 20)) as kind")),
      small => byKind(small.where(slow(expr("key"))))
    )
    assert(!unknown.contains(true))
  }
}
