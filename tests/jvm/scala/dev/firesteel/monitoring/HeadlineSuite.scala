package dev.firesteel.monitoring

import java.lang.ref.WeakReference

import dev.firesteel.monitor.findings.Finding
import dev.firesteel.monitor.report.ReportData
import dev.firesteel.plugin.DriverServices
import dev.firesteel.sql.KeptFiles
import dev.firesteel.{Firesteel, SparkSuite}
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.functions.{col, count, lit, rand, sum}
import org.apache.spark.sql.{DataFrame, SparkSession}

/** Whole jobs, each in an application of its own, and what a new user would read of them. */
class HeadlineSuite extends SparkSuite {
  private def job(name: String, settings: (String, String)*)(body: SparkSession => Unit): Unit = test(name) {
    val shared = Seq("spark.sql.shuffle.partitions" -> "2", "spark.sql.warehouse.dir" -> temporaryDirectory().getPath)
    val spark = start("local[2]", shared ++ settings: _*)
    try body(spark)
    finally spark.stop()
  }

  private def report(spark: SparkSession): ReportData = DriverServices.of(spark.sparkContext).report()
  private def findings(spark: SparkSession): Seq[Finding] = report(spark).findings
  private def text(spark: SparkSession, query: String) = spark.sql(query).collect().head.get(0).toString

  private def orders(spark: SparkSession) =
    spark.range(0, 200000, 1, 2).selectExpr("id", "id % 4 as a", "id % 5 as b", "md5(string(id)) as note")

  /** One large CSV, joined to two of a few bytes. */
  private def starJoin(spark: SparkSession, files: KeptFiles): DataFrame = {
    orders(spark).write.csv(files.path("orders"))
    Seq("a", "b").foldLeft(spark.read.schema(orders(spark).schema).csv(files.path("orders"))) { (facts, key) =>
      facts.join(spark.read.schema(s"$key long, of_$key string").csv(files.write(s"$key.csv", "1,x", "2,y")), key)
    }
  }

  job("a released cache's plan is let go") { spark =>
    def used() = {
      val table = orders(spark).cache()
      for (_ <- 1 to 2) table.select("id").count()
      val builder = table.queryExecution.withCachedData.collectFirst { case cache: InMemoryRelation =>
        cache.cacheBuilder
      }
      report(spark)
      table.unpersist(blocking = true)
      new WeakReference(builder.get.cachedPlan)
    }
    val plan = used()
    // Spark's threads and listeners hold the latest query.
    for (_ <- 1 to 3) spark.range(0, 10, 1, 2).count()
    report(spark)
    System.gc()
    assert(plan.get == null)
  }

  job("the headline counts files and queries, and is the same everywhere") { spark =>
    val files = new KeptFiles(spark)
    val joined = starJoin(spark, files)
    files.on(for (n <- 1 to 5) joined.groupBy(col("id") % n).agg(count("note")).collect())
    val table = orders(spark).cache()
    table.select("id").collect()
    val status = report(spark).status.get
    assert(status.filesSavedSeconds > 0 && status.savedSeconds == status.filesSavedSeconds + status.cachesSavedSeconds)
    assert(
      status.headline.matches(raw"Firesteel \d\S+ is on\. It has saved .* 4 of 5 queries on a cache ran inside it\.")
    )
    assert(status.filesBytes > 0 && status.memoryBytes > 0 && status.filesBudgetBytes > status.filesBytes)
    val shown = Firesteel.report(spark)
    assert(
      text(spark, "select firesteel_status()") == status.headline && shown.toString.startsWith(status.headline + "\n")
    )
    assert(shown.toHtml.contains(status.headline) && shown.toHtml.contains("As of 20"))
    assert(findings(spark).forall(found => !found.name.endsWith(".csv") && found.name != "orders"))
  }

  job("a repeated join is one finding, and a leak outlives its caches", "spark.firesteel.findings.minTime" -> "20ms") {
    spark =>
      val joined = starJoin(spark, new KeptFiles(spark))
      for (n <- 1 to 3) joined.groupBy(col("id") % n).agg(count("note")).collect()
      assert(findings(spark).map(_.kind) == Seq("should_cache") && findings(spark).head.fix.contains("files.dir"))
      for (n <- 1 to 12) spark.range(n * 1000L).selectExpr("id * 2 as twice").cache().count()
      spark.catalog.clearCache()
      for (_ <- 1 to 2) {
        val leak = findings(spark).filter(_.kind != "should_cache").ensuring(_.size == 1).head
        assert(leak.kind == "leak" && leak.evidence("caches") == 12 && leak.evidence("bytes").asInstanceOf[Long] > 0)
        Thread.sleep(1100)
      }
      assert(DriverServices.of(spark.sparkContext).ledger.lately.isEmpty)
      assert(Firesteel.report(spark).toHtml.contains("Released (1)"))
      assert(Firesteel.report(spark).toString.contains("keepLast()"))
      assert(text(spark, "select fix from firesteel_findings() where kind = 'leak'").startsWith("UNCACHE TABLE"))
  }

  job("healthy jobs have no finding") { spark =>
    val table = orders(spark).cache()
    table.count()
    for (_ <- 1 to 3) {
      table.groupBy("a").agg(sum("b"), count("note")).collect()
      table.selectExpr("size(collect_list(id))", "count_min_sketch(note, 0.1d, 0.5d, 1)").collect()
    }
    val parts = (0 to 3).map(part => table.where(s"a = $part").cache())
    parts.foreach(_.count())
    parts.reduce(_ union _).selectExpr("max(hash(*))").collect()
    (parts :+ table).foreach(_.unpersist())
    var state = spark.range(100).toDF()
    for (_ <- 1 to 6)
      state = Firesteel.keepLast(state.groupBy((col("id") + 1).as("id")).count().drop("count"), "state", 1)
    val block = Firesteel.releasing(spark)
    for (n <- 1 to 4) spark.range(n.toLong).cache().count()
    block.close()
    assert(state.count() == 100 && Firesteel.release(spark, "state") == 1 && findings(spark) == Nil)
  }

  job("a cache that was never read again is still named after its release") { spark =>
    val table = orders(spark).cache()
    table.count()
    eventually(assert(report(spark).caches.head.bytes > (1 << 20)))
    table.unpersist()
    assert(findings(spark).map(found => found.kind -> found.evidence("released")) == Seq("never_reused" -> true))
  }

  job("with no pool, the raw size is still the decoded one", "spark.firesteel.memory" -> "0") { spark =>
    spark.range(0, 200000, 1, 2).cache().count()
    val row = report(spark).caches.head
    assert(row.rawBytes >= 1600000 && row.memoryBytes < row.rawBytes / 4 && row.nativeBytes == 0)
  }

  job("a loop's plan is cut, unless it must follow a table or is random") { spark =>
    def loop(name: String, step: DataFrame => DataFrame) =
      (1 to 6).scanLeft(spark.range(10).toDF("id"))((state, _) => Firesteel.keepLast(step(state), name, 1))
    def sizes(rounds: Seq[DataFrame]) = rounds.drop(2).map(_.queryExecution.analyzed.collect { case node => node }.size)
    val flat = loop("flat", state => state.union(state).distinct().select((col("id") + 1).as("id")))
    assert(sizes(flat).distinct == Seq(1) && flat.last.agg(sum("id")).head().getLong(0) == 105)
    assert(flat.last.storageLevel.isValid && findings(spark) == Nil)

    spark.range(3).write.saveAsTable("more")
    val following = loop("following", _.union(spark.table("more")).groupBy("id").count().drop("count"))
    spark.sql("insert into more values (77)")
    assert(following.last.count() == 11)
    loop("random", _.where(rand() < 2))
    val growing = findings(spark).filter(_.kind == "growing_plan").map(found => found.name -> found.message).toMap
    assert(growing("following").contains("reads a table") && growing("random").contains("not deterministic"))
  }

  job("a session sees and releases only its own") { spark =>
    val other = spark.newSession()
    val files = new KeptFiles(other)
    other.sql("cache table hidden as select id as secret from range(5)")
    files.on(other.read.schema("a int").csv(files.write("secret.csv", "1")).collect())
    val shared = Firesteel.keepLast(other.range(7), "state", 1)
    spark.sql("cache table mine as select * from range(9)")
    Firesteel.keepLast(spark.range(7), "state", 1)
    Firesteel.keepLast(spark.range(8), "state", 1)
    Firesteel.releaseAfter(spark.range(7), 1).count()
    assert(!text(spark, "select firesteel_report()").matches("(?s).*(hidden|secret).*"))
    assert(
      spark
        .sql("select name from firesteel_caches() where hits >= 0 order by 1")
        .collect()
        .map(_.get(0))
        .mkString(" ") == "mine state"
    )
    assert(other.sql("select * from firesteel_files() a join firesteel_files() b using (name)").count() == 1)

    spark.sql("explain select firesteel_release('*')").collect()
    assert(spark.sql("select firesteel_release(:name)", Map("name" -> "x'); drop view mine; --")).head().get(0) == 0)
    val misplaced = intercept[Exception](spark.range(2).select(lit(1)).selectExpr("firesteel_release('*')").collect())
    assert(misplaced.getMessage.contains("in a SELECT of its own"))
    assert(text(spark, "select firesteel_release('*')") == "2")
    assert(shared.storageLevel.isValid && Firesteel.report(spark.sparkContext).caches.size == 2)
    for (name <- Seq("status", "report", "warm", "forget", "release", "caches", "findings", "files"))
      assert(!spark.sql(s"describe function firesteel_$name").collect().mkString.contains("N/A"))
  }
}
