package dev.firesteel.sql

import scala.util.Try

import dev.firesteel.{ClusterSuite, Slow}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.{avg, count, expr, max, sum, udf, when}

/** What has no kernel is computed by Spark, inside the scan. */
class AskSparkSuite extends ClusterSuite {
  import Answers._

  private val Ansi = "spark.sql.ansi.enabled"

  private def rows(count: Int, partitions: Int)(columns: String*) =
    spark
      .createDataFrame(sc.parallelize(0L until count.toLong, partitions).map(Tuple1(_)))
      .toDF("id")
      .selectExpr("id" +: columns: _*)

  private def outcomeOf(query: DataFrame) = Try(of(query)).toEither.left.map(errorClassOf)

  test("a pure function is asked once for each distinct input", Slow) {
    val table = rows(40000, 2)(
      "concat('é', id % 50) as name",
      "timestamp_seconds(1700000000 + id * 61) as time",
      "array(id % 7, 3) as pair"
    )
    val queries = agreeing(table)(
      _.groupBy(expr("initcap(name)")).count(),
      _.groupBy(expr("upper(name)")).count(),
      _.groupBy(expr("date_format(time, 'EEEE')")).count(),
      _.groupBy(expr("transform(pair, x -> x + length(name))")).count(),
      _.selectExpr("explode(map_keys(str_to_map(name))) as key").groupBy("key").count()
    )
    assert(queries.map(nativeWork(_).split(" ").last) == Seq("asks", "unusual", "asks", "asks", "asks"))
    val asked = queries.map(nativeCount(_, "askedRows"))
    assert(asked.zip(Seq(100, 100, 31, 700, 200)).forall { case (rows, most) => rows > 0 && rows <= most }, asked)
  }

  test("a user's function is called once for each row that Spark would give it") {
    val calls = sc.longAccumulator
    val counted = udf { (number: Long) => calls.add(1); number % 5 }
    val table = rows(30000, 2)("id % 3 as key", "if(id % 4 = 0, null, id) as some")
    val queries = Seq[DataFrame => DataFrame](
      _.groupBy(counted(expr("key"))).count(),
      _.agg(sum(counted(expr("key"))), avg(counted(expr("key"))), max(counted(expr("key")) + 1)),
      _.where(expr("key = 1") && counted(expr("key")) > 0 && expr("id < 100")).groupBy().count(),
      _.agg(sum(when(expr("key = 2"), counted(expr("id")))), count(expr("some") + counted(expr("key"))))
    )
    def outcomes = queries.map { query =>
      calls.reset()
      val run = query(table)
      (of(run), calls.value) -> nativeWork(run)
    }
    val expected = outcomes
    table.cache()
    val actual = outcomes
    assert(actual.map(_._1) == expected.map(_._1) && actual.forall(_._2.endsWith("aggregate asks")), actual)
  }

  test("outside generated code, no batch is skipped for a user's function that follows a null") {
    val calls = sc.longAccumulator
    val counted = udf { (number: Long) => calls.add(1); number }
    val table = rows(300, 1)("if(id >= 0, null, id) as nothing")
    withConf(spark, "spark.sql.codegen.factoryMode" -> "NO_CODEGEN") {
      agreeing(table)(_.where(expr("nothing in (1, 2)") && counted(expr("id")) % 3 === 0).groupBy().count())
    }
    assert(calls.value == 600)
  }

  test("a sort key may have a subquery, and a map's nested keys print as Spark's") {
    val table = rows(300, 1)("id % 2 = 0 as even")
    table.createOrReplaceTempView("ordered")
    for (adaptive <- Seq(true, false)) withConf(spark, "spark.sql.adaptive.enabled" -> adaptive) {
      agreeing(table)(
        _ => spark.sql("select id from ordered order by id > (select max(id) / 2 from ordered) desc, id limit 5"),
        _.groupBy(expr("to_json(if(even, map(named_struct('a', 1), 2), null))")).count()
      )
    }
  }

  test("a function whose result differs for equal inputs is asked for every row") {
    val table = rows(3000, 1)("string(id % 2) as text").cache()
    for (call <- Seq("aes_encrypt(text, '0123456789abcdef')", "reflect('java.util.UUID', 'randomUUID')"))
      assert(of(table.selectExpr(s"$call as made").selectExpr("count(distinct made)")) == Seq("(3000)"))
  }

  test("an unusual row is Spark's to compute, and the rest of its partition is not") {
    withConf(spark, Ansi -> false) {
      val table = rows(30000, 1)("int(if(id % 10000 = 7, 2147483647 - id, id % 100)) as n", "id % 7 as y")
      val queries = agreeing(table)(
        _.selectExpr("sum(n * 1000)"),
        _.groupBy(expr("cast(try_divide(n, y) as bigint) + 1")).count()
      )
      assert(queries.map(nativeCount(_, "askedRows")) == Seq(3, 0))
    }
  }

  test("the error is that of the first row to fail, and a guard spares its rows") {
    withConf(spark, Ansi -> true) {
      val table = rows(3000, 1)(
        "if(id = 2000, 'n/a', string(id)) as text",
        "id - 1000 as divisor",
        "if(id % 3 = 0, null, named_struct('a', if(id % 3 = 1, null, id))) as s"
      )
      val queries = Seq[DataFrame => DataFrame](
        _.selectExpr("sum(int(text))", "sum(10 / divisor)"),
        _.where("int(text) >= 0").selectExpr("sum(10 / divisor)"),
        _.where("divisor <> 0").selectExpr("sum(10 / divisor)", "max(float(text))"),
        _.selectExpr("max(if(text <> 'n/a', float(text), 0))", "first(10 / divisor)"),
        _.selectExpr("sum(if(id < 5, length(repeat('ab', int(id * id * 100))), 0))"),
        _.where("s.a is not null and 10 / coalesce(s.a, 1) > 0").groupBy().count(),
        _.where("s.a is not null and 10 / if(s is null, 0, 1) > 1").groupBy().count()
      )
      val expected = queries.map(query => outcomeOf(query(table)))
      assert(expected.flatMap(_.left.toSeq) == Seq("DIVIDE_BY_ZERO", "DIVIDE_BY_ZERO", "CAST_INVALID_INPUT"))
      table.cache()
      assert(queries.map(query => outcomeOf(query(table))) == expected)
    }
  }

  test("an aggregate with no accumulator keeps the filter and the projection below it native") {
    val table = rows(20000, 2)("concat('k', id % 9) as key")
    val query =
      agreeing(table)(_.where("id % 2 = 0").groupBy(expr("upper(key)")).agg(expr("percentile_approx(id, 0.5)"))).head
    assert(nativeWork(query) == "filter project")
  }

  test("lists, sets and counts of values are in Spark's own order") {
    val table = rows(30000, 1)(
      "id * 7919 % 100 as key",
      "if(id % 9 = 0, null, id * 31 % 1700) as n",
      "concat('t', id % 37) as text"
    )
    val calls =
      Seq("collect_list(n)", "collect_set(n)", "collect_set(text)", "median(n)", "mode(text)", "sum(n)").map(expr)
    val queries = agreeing(table)(
      Seq("key", "key % 7").map(key =>
        (frame: DataFrame) => frame.groupBy(expr(key)).agg(calls.head, calls.tail: _*)
      ): _*
    )
    assert(queries.map(nativeWork) == Seq("aggregate", "aggregate"))
  }

  test("a covariance does not compute its second argument where its first is null") {
    withConf(spark, "spark.sql.ansi.enabled" -> true) {
      val table = rows(100, 1)("if(id % 5 = 0, null, id) as x")
      val query = agreeing(table)(_.selectExpr("covar_samp(x, 1 / (id % 5))", "count(distinct id)")).head
      assert(!query.head().isNullAt(0))
    }
  }

  test("a bad pattern fails the query, as in Spark, though no row comes to it") {
    val table = rows(100, 1)("string(id) as text", "timestamp_seconds(id) as t")
    for (frame <- Seq(() => table, () => table.cache()); value <- Seq("text rlike '('", "date_format(t, 'jj')"))
      intercept[Exception](frame().where("id % 7 = 9").selectExpr(s"sum(hash($value))").collect())
  }

  test("several distinct counts, grouping sets, pivots, sketches and windows of time are native") {
    val table = rows(30000, 1)(
      "id % 11 as a",
      "if(id % 5 = 0, null, concat('b', id % 7)) as b",
      "sin(id) as x",
      "timestamp_seconds(id * 97) as t"
    )
    val queries = agreeing(table)(
      _.groupBy("a").agg(expr("count(distinct b)"), expr("count(distinct id % 100)"), sum("x")),
      _.cube("a", "b").agg(sum("x"), expr("grouping_id()")),
      _.groupBy("a").pivot("b", Seq("b1", "b2")).sum("x"),
      _.groupBy("a").agg(expr("approx_count_distinct(x)"), expr("approx_count_distinct(b, 0.01)"), expr("corr(x, id)")),
      _.groupBy("a").agg(expr("approx_count_distinct(x is null)")),
      _.groupBy("a").agg(expr("max_by(b, x)"), expr("first(b)"), expr("last(b, true)"), expr("covar_pop(x, a)")),
      _.groupBy(expr("window(t, '3 hours', '1 hour')")).agg(sum("x"))
    )
    assert(queries.map(nativeWork).forall(_.endsWith("aggregate")), queries.map(nativeWork))
  }
}
