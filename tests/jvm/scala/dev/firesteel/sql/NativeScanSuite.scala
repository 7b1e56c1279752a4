package dev.firesteel.sql

import java.io.File

import scala.util.Try

import dev.firesteel.store.Harm
import dev.firesteel.{ClusterSuite, Held}
import org.apache.spark.sql.execution.FormattedMode
import org.apache.spark.sql.functions.{count, desc, expr, lit, sum, udf}
import org.apache.spark.sql.{DataFrame, Observation}
import org.apache.spark.storage.StorageLevel

/** Filters and aggregates that run inside the cache. The differential test covers their expressions. */
class NativeScanSuite extends ClusterSuite {
  import Answers._

  private val Ansi = "spark.sql.ansi.enabled"

  private def sales = spark
    .range(0, 40000, 1, 2)
    .selectExpr(
      "id",
      "int(id * 7919 % 1000) as item",
      "if(id % 11 = 0, null, concat('shop', id % 13)) as shop",
      "cast(id % 977 / 7 as decimal(12, 2)) as price",
      "sin(id) * 1e9 as weight",
      "named_struct('zip', if(id % 5 = 0, null, id % 50)) as address"
    )

  /** In one partition, though not as far as the planner knows. It would leave out the partial half of an aggregate. */
  private def numbers(count: Int) =
    spark.createDataFrame(sc.parallelize(0L until count.toLong, 1).map(Tuple1(_))).toDF("id")

  test("a FILTER spares the rows outside it, as it does in Spark unless that computes the argument ahead") {
    val table = numbers(300).selectExpr("id", "if(id < 0, null, cast(id as decimal(9, 2))) as price")
    val (tiny, small) = ("cast(price as tinyint)", "id < 100")
    val calls = Seq("sum", "avg", "try_sum", "count").map(name => s"$name($tiny) filter (where $small)") ++
      Seq(s"avg(if($small, $tiny, 0))", s"sum(if($small, $tiny * 1L * $tiny, 0))", s"sum($tiny) filter (where id > 5)")
    def outcomes = withConf(spark, Ansi -> true)(calls.map(call => Try(of(table.selectExpr(call))).toOption))
    val expected =
      withConf(spark, "spark.sql.subexpressionElimination.enabled" -> false, "spark.sql.codegen.wholeStage" -> false)(
        outcomes
      )
    table.cache()
    assert(outcomes == expected && expected.map(_.isEmpty) == Seq.fill(6)(false) :+ true)
  }

  test("a filter is not tested again, unless it has a user's function that no aggregate follows") {
    val isOdd = udf((id: Long) => id % 2 == 1)
    val Seq(whole, asking, part) = agreeing(sales)(
      _.where("address.zip + 1 > item and shop like 'sh_p1%' and id < 9000"),
      _.where("soundex(shop) = 'S100' and item = 7").select("id"),
      _.where(expr("item = 7") && isOdd(expr("id"))).select("id")
    ): @unchecked
    def filtersIn(query: DataFrame) = collect(query.queryExecution.executedPlan) {
      case step if step.nodeName == "Filter" => step.toString
    }
    assert(Seq(whole, asking, part).map(filtersIn(_).size) == Seq(0, 0, 1))
    assert(Seq(whole, asking, part).map(nativeWork) == Seq("filter", "filter asks", "filter"))
    assert(nativeCount(whole, "skippedBatches") == 3)
    assert(nativeCount(whole, "skippedRows") + nativeCount(whole, "numOutputRows") == 40000)
  }

  test("explain shows the program, and what Spark is asked for") {
    val query = agreeing(sales)(_.where("item < 500").groupBy(expr("soundex(shop)")).agg(sum("price"))).head
    val simple = query.queryExecution.executedPlan.toString.replaceAll("#\\d+L?", "")
    assert(
      simple.matches("(?s).*NativeAggregate filter .*item < 500.* -> project .soundex.* -> aggregate .partial_sum.*"),
      simple
    )
    assert(simple.contains("asking Spark for [soundex(shop)]"), simple)
    val formatted = query.queryExecution.explainString(FormattedMode)
    for (
      step <- Seq("Ints = read item", "Booleans = less(v", "keep rows where v", "Text = ask Spark for soundex(shop#")
    )
      assert(formatted.contains(step), formatted)
  }

  test("counts, groups, distinct rows and summaries are native, with adaptive execution on and off") {
    for (adaptive <- Seq(true, false)) withConf(spark, "spark.sql.adaptive.enabled" -> adaptive) {
      val queries = agreeing(sales.drop("address"))(
        _.groupBy().count(),
        _.where("item < 500").groupBy("shop").agg("price" -> "avg", "weight" -> "sum", "weight" -> "stddev"),
        _.select("shop", "item").distinct(),
        _.selectExpr(
          "max(shop)",
          "count_if(item > 5)",
          "sum(price * price) filter (where id > 9)",
          "bool_and(id >= 0)"
        ),
        _.describe()
      )
      assert(queries.init.map(nativeWork(_).stripPrefix("filter ")) == Seq.fill(4)("aggregate"))
    }
  }

  test("an aggregate that needs no shuffle is native too") {
    val queries = Seq[DataFrame => DataFrame](
      _.groupBy("shop").agg(expr("avg(price)"), expr("sum(weight) filter (where item > 5)"), count(lit(1))),
      _.select("shop").distinct(),
      _.where("item < 500").selectExpr("max(shop)", "sum(price) + 1"),
      _.where("id < 0").selectExpr("count(*)", "sum(price)", "avg(weight)")
    )
    for (frame <- Seq(sales.coalesce(1), sales.repartition(1, expr("shop")).sortWithinPartitions("id")))
      assert(agreeing(frame)(queries: _*).map(nativeWork(_).stripPrefix("filter ")) == Seq.fill(4)("aggregate"))
  }

  test("an aggregate of exploded items is native") {
    val line = "if(n = 2, null, named_struct('n', n, 'cost', weight * n, 'tags', array(shop, string(n))))"
    val orders = sales.selectExpr(
      "id",
      "shop",
      s"if(id % 7 = 0, null, named_struct('lines', transform(slice(array(1, 2, 3), 1, id % 4), n -> $line))) as order",
      "if(id % 5 = 0, null, map(string(item % 9), price, 'none', null)) as prices"
    )
    def lines(frame: DataFrame) = frame.selectExpr("*", "explode(order.lines) as line")
    withConf(spark, Ansi -> true) {
      val queries = agreeing(orders)(
        lines(_).groupBy("line.n").agg(sum("line.cost"), count("line"), expr("max(size(line.tags))")),
        lines(_).groupBy("shop").agg(expr("avg(line.cost)")),
        lines(_).where("id > 30000 and line.n <> id % 3 and 6 / line.n > 1").selectExpr("count(*)", "min(id)"),
        lines(_).where("line.n > 9").selectExpr("count(*)", "sum(line.cost)"),
        lines(_).selectExpr("count(shop)", "max(id)"),
        _.selectExpr("shop", "explode(prices)").groupBy("key").agg(sum("value"), count("shop")),
        _.selectExpr("posexplode(order.lines.tags)")
          .selectExpr("pos", "explode(col) as tag")
          .groupBy("pos", "tag")
          .count(),
        _.selectExpr("explode_outer(prices)").groupBy("key").count(),
        _.selectExpr("id * id as square", "prices").selectExpr("square", "explode(prices)").selectExpr("max(square)")
      )
      assert(queries.map(nativeWork).forall(_.matches(".*explode.* aggregate")), queries.map(nativeWork))
      val failing = lines(orders.cache()).where("6 / (line.n - 3) > 1").groupBy().count()
      assert(Try(failing.collect()).failed.get.getMessage.contains("DIVIDE_BY_ZERO"))
    }
  }

  test("scalar subqueries are literals to the scan") {
    sales.createOrReplaceTempView("sales")
    for (adaptive <- Seq(true, false)) withConf(spark, "spark.sql.adaptive.enabled" -> adaptive) {
      val average = "(select avg(price) from sales)"
      val queries = agreeing(spark.table("sales"))(
        _.where(s"price > $average").select("id"),
        _.where(s"price > $average").selectExpr(s"sum(if(item < $average, 1, 2))")
      )
      assert(queries.map(nativeWork(_).split(" ").toSet) == Seq.fill(2)(Set("filter", "aggregate")))
    }
  }

  test("a sort with a limit, and a rank with a bound, get few rows") {
    def ranked(rank: String, order: String)(frame: DataFrame) =
      frame.selectExpr("*", s"$rank over (partition by shop order by $order) as n").where("n <= 3")
    val queries = agreeing(sales)(
      _.orderBy(desc("weight")).limit(10),
      _.where("item > 3").orderBy("shop", "id").limit(5).select("id"),
      ranked("row_number()", "id desc"),
      ranked("rank()", "price nulls first, item"),
      ranked("dense_rank()", "address.zip desc")
    )
    assert(queries.map(nativeWork) == Seq("top", "filter top", "top", "top", "top"))
    val passed = queries.map(nativeCount(_, "numOutputRows"))
    assert(passed.zip(Seq(20, 4000, 84, 300, 4000)).forall { case (rows, most) => rows <= most }, passed)
  }

  test("a row fails only if Spark would have come to it") {
    withConf(spark, Ansi -> true) {
      val frame = numbers(100).selectExpr("id", "id - 50 as divisor")
      val queries = agreeing(frame)(
        _.where("100 / divisor < 0").limit(20),
        _.where("divisor <> 0 and 100 / divisor > 3"),
        _.selectExpr("sum(case when divisor <> 0 then id div divisor end)")
      )
      assert(queries.map(nativeWork) == Seq("filter unusual", "filter", "aggregate"))
      frame.cache()
      val refusing = udf((id: Long) => if (id == 7) throw new IllegalStateException("DIVIDE_BY_ZERO") else true)
      for (
        query <- Seq(
          frame.where("100 / divisor < 0"),
          frame.selectExpr("sum(id % divisor)"),
          frame.where(refusing(frame("id")) && frame("id") % 2 === 0)
        )
      ) {
        assert(Try(query.collect()).failed.get.getMessage.matches("(?s).*(BY_ZERO|EXECUTE_UDF).*"))
      }
    }
  }

  test("a sum that leaves its range is Spark's to decide") {
    for (ansi <- Seq(false, true)) withConf(spark, Ansi -> ansi) {
      val frame = numbers(4).selectExpr(
        s"cast(concat(if(id < 2, '', '-'), '${"9" * 38}') as decimal(38, 0)) as wide",
        "if(id % 2 = 0, 1, -1) * 9223372036854775807 as long"
      )
      val queries = agreeing(frame)(_.selectExpr("sum(wide)"), _.selectExpr("sum(long)"))
      assert(queries.map(nativeWork) == Seq("aggregate", "aggregate"))
      def outcomes = for (
        call <- Seq("sum(wide)", "avg(wide)", "sum(abs(long))", "try_sum(abs(long))");
        keys <- Seq(Nil, Seq(expr("wide is null")))
      )
        yield Try(of(frame.groupBy(keys: _*).agg(expr(call)))).toEither.left.map(errorClassOf)
      val expected = outcomes
      frame.cache()
      assert(outcomes == expected && expected.exists(_.isLeft) == ansi)
      frame.unpersist(blocking = true)
    }
  }

  test("blocks on disk, on another executor or damaged give the same answers") {
    def summary(frame: DataFrame) = frame.where("item > 10").groupBy("shop").agg(sum("price"))
    val expected = of(summary(sales))
    val frame = sales.persist(StorageLevel.DISK_ONLY)
    expectWarnings("is damaged")
    for (_ <- 1 to 2) {
      val query = summary(frame)
      assert(of(query) == expected && nativeWork(query) == "filter aggregate")
      assert(of(summary(frame.where("item > 0").coalesce(1))) == expected)
      val cached = sc.getPersistentRDDs.keys.max
      assert(everywhere(() => Harm.cut.toFilesOf(cached)).sum == 2)
    }
  }

  test("a killed task leaves nothing behind, and observe sees every row") {
    val seen = Observation()
    val frame = sales.cache()
    assert(frame.observe(seen, count(lit(1)).as("rows")).where("item = 3").count() == 40 && seen.get("rows") == 40000)
    val isFilling = new File(temporaryDirectory(), "filling")
    val key = udf((id: Long) => if (id == 0 && isFilling.createNewFile()) 0L else id % 1000)
    val slow = spark.range(0, Long.MaxValue / 4, 1, 1).select(key(expr("id")).as("key")).persist(StorageLevel.DISK_ONLY)
    withConf(spark, "spark.sql.adaptive.enabled" -> false) {
      val job = slow.groupBy("key").count().rdd.countAsync()
      eventually(assert(isFilling.exists))
      job.cancel()
    }
    Seq(frame, slow).foreach(_.unpersist(blocking = true))
    eventually(assert(held == Held.Nothing))
  }

  /** `most` is null in row 50, which the optimizer cannot see. */
  private def withOneNull =
    spark
      .createDataFrame(sc.parallelize((0L until 100).map(id => (id, if (id == 50) None else Some(id))), 1))
      .toDF("id", "most")

  /** Plans the query, and runs it under other settings. */
  private def runUnder(query: DataFrame, settings: (String, Any)*): Option[Seq[String]] = {
    query.queryExecution.executedPlan
    withConf(spark, settings: _*)(Try(of(query)).toOption)
  }

  test("a query runs as it was planned, whatever the settings have become") {
    val frame = withOneNull.selectExpr("*", "array(id, id + 1) as pair")
    // Generated code stops at the null of row 50, and Spark's interpreter goes on to divide by zero.
    val guarded = "(most > 5 or id > 200) and 100 / (id - 50) > 1"
    def queries = Seq(
      frame.where("id * 2 > 100").groupBy().count(),
      frame.where("id * 2 > 100").select("id"),
      frame.selectExpr("explode(pair) as item").where("item * 2 > 100").groupBy().count(),
      frame.where(guarded).groupBy().count(),
      frame.where(guarded).selectExpr("try_sum(id * 0 + 9223372036854775807)"),
      frame.where("id * 2 > (select 100 * count(*) from range(1))").selectExpr("sum(id)")
    )
    val changes = Seq[(String, Any)](
      "spark.sql.codegen.wholeStage" -> false,
      "spark.sql.codegen.maxFields" -> 0,
      "spark.sql.codegen.factoryMode" -> "NO_CODEGEN",
      "spark.firesteel.nativeScan" -> false
    )
    withConf(spark, Ansi -> true, "spark.sql.adaptive.enabled" -> false) {
      val expected = for (change <- changes; query <- queries) yield runUnder(query, change)
      assert(expected.head.contains(Seq("(49)")) && expected.forall(_.nonEmpty))
      frame.cache()
      val cached = for (change <- changes; query <- queries) yield query -> runUnder(query, change)
      assert(cached.map(_._2) == expected)
      val works = cached.map(run => nativeWork(run._1))
      assert(works.take(5).map(_.endsWith("aggregate")) == Seq(true, false, true, true, true))
      assert(works.forall(_.nonEmpty))
    }
  }

  test("a filter that Spark interprets fails where Spark's does") {
    val frame = withOneNull
    def outcome = withConf(spark, Ansi -> true, "spark.sql.codegen.factoryMode" -> "NO_CODEGEN") {
      Try(frame.where("(most > 5 or id > 200) and 100 / (id - 50) > 1").count()).toOption
    }
    assert(outcome.isEmpty)
    frame.cache()
    assert(outcome.isEmpty)
  }

  test("decimals are compared rightly when their rules change after the query is written") {
    val frame = numbers(100).selectExpr("cast(id / 4 as decimal(38, 10)) as price")
    def queries = {
      val squares = frame.selectExpr("price * price as square")
      Seq(squares.where("square > 100").groupBy().count(), squares.selectExpr("count_if(square > 100)"))
    }
    def outcomes = {
      val written = queries
      withConf(spark, "spark.sql.decimalOperations.allowPrecisionLoss" -> false)(written.map(of))
    }
    val expected = outcomes
    frame.cache()
    assert(outcomes == expected && expected.head == Seq("(59)"))
  }

  test("a session can turn it off") {
    withConf(spark, "spark.firesteel.nativeScan" -> false) {
      assert(
        agreeing(sales)(_.where("item = 3").groupBy("shop").count(), _.orderBy("weight").limit(3))
          .map(nativeWork) == Seq("", "")
      )
    }
  }
}
