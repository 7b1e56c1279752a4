package dev.firesteel.sql

import java.nio.file.{Files, Path}
import java.util.concurrent.atomic.AtomicInteger

import dev.firesteel.plugin.{FileCalls, PythonCalls}
import dev.firesteel.{Firesteel, Slow, SparkSuite}
import org.apache.spark.scheduler.{SparkListener, SparkListenerJobStart}
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.storage.memory.firesteel.DriverAccess
import org.scalatest.Tag

/** The file cache under queries that are edited, files that grow, and applications that restart. */
class FileCacheNotebookSuite extends SparkSuite {
  import Answers._

  private def run(home: Path)(body: (SparkSession, KeptFiles) => Unit): Unit = {
    val spark =
      start("local[2]", "spark.sql.warehouse.dir" -> s"$home/warehouse", "spark.sql.shuffle.partitions" -> "2")
    try body(spark, new KeptFiles(spark, home))
    finally spark.stop()
  }

  private def newHome = temporaryDirectory().toPath.toRealPath()
  private def fresh(name: String, tags: Tag*)(body: (SparkSession, KeptFiles) => Unit): Unit =
    test(name, tags: _*)(run(newHome)(body))

  private def table(spark: SparkSession, rows: Long) =
    spark.range(0, rows, 1, 1).selectExpr("id", "if(id % 7 = 0, null, md5(string(id))) as label", "int(id % 50) as n")

  private def kept(files: KeptFiles) = files.entries.map(_.length).sum

  fresh("edited filters hit, and take no more room than the columns") { (spark, files) =>
    for (format <- Seq("parquet", "orc", "csv", "json")) withConf(spark, "spark.sql.ansi.enabled" -> true) {
      val path = files.path(format)
      table(spark, 30000).write.format(format).option("parquet.block.size", 50000).save(path)
      val t = spark.read.format(format).schema(table(spark, 1).schema).load(path)
      files.reads("spark", "miss")(t.where("id = 3"))
      files.reads("any")(t.where("id = 15000"))
      val room = kept(files)
      for (key <- Seq(29000, 77)) {
        files.reads("hit")(t.where(s"id = $key"))
        files.reads("hit")(t.na.drop(Seq("label")).where(s"id > $key and n = 7"))
        files.reads("hit")(t.where(s"n * $key > 100 and label like 'a%'"))
      }
      assert(kept(files) == room && files.entries.size == 1)
      files.on(Firesteel.forget(spark, path))
    }
  }

  fresh("CSV that is not plain is kept for any filter, and the rest is bounded and explained", Slow) { (spark, files) =>
    table(spark, 40000).selectExpr("id", "concat(label, '\"')", "n").write.csv(files.path("t"))
    val t = spark.read.schema(table(spark, 1).schema).csv(files.path("t"))
    files.reads("spark", "miss")(t.where("n = 1"))
    assert(files.reasons.head.startsWith("it is kept only for these columns, since"))
    files.reads("hit")(t.where("n > 2 and id > 9"))
    registerFunctions(spark)
    for (least <- 1 to 6) files.reads("miss")(t.where(s"counted(id) < 9 and n >= $least"))
    assert(files.reasons.head.contains("only for this filter"))
    val size = files.home.resolve("t").toFile.listFiles.map(_.length).max
    assert(files.entries.size > 1 && kept(files) <= size)
  }

  fresh("an append moves the cuts in a file, and its row groups still hit") { (spark, files) =>
    for (format <- Seq("parquet", "orc")) withConf(spark, "spark.sql.files.openCostInBytes" -> 1000) {
      def read = spark.read.format(format).schema(table(spark, 1).schema).load(files.path(format))
      table(spark, 30000).write.format(format).option("parquet.block.size", 400000).save(files.path(format))
      files.reads("spark", "miss", "hit")(read.selectExpr("*", "input_file_block_start()"))
      table(spark, 3000).write.format(format).mode("append").save(files.path(format))
      val before = files.counts._2
      files.reads("both")(read.selectExpr("*", "input_file_block_start()"))
      assert(files.counts._2 == before + 1)
    }
  }

  fresh("a scan of many files is planned from a sample, and packed", Slow) { (spark, files) =>
    spark.range(0, 600, 1, 1).write.option("maxRecordsPerFile", 2).csv(files.path("t"))
    val t = spark.read.schema("id long").csv(files.path("t"))
    files.reads("spark", "miss", "hit")(t.groupBy().sum("id"))
    assert(files.counts == ((300, 300)))
    val query = t.groupBy("id").count()
    assert(files.on(query.collect()).length == 600)
    assert(query.queryExecution.executedPlan.toString.contains("PackPartitions"))
    // The sample misses so small a part, and the tasks fill it all the same.
    spark.range(1).write.mode("append").csv(files.path("t"))
    Thread.sleep(50)
    val grown = spark.read.schema("id long").csv(files.path("t"))
    files.reads("both", "any", "hit")(grown.groupBy().sum("id"))
  }

  fresh("each source has a row, and warm and forget say what they did not do") { (spark, files) =>
    expectWarnings("did not keep all of", "nothing to warm", "had kept nothing of")
    val path = files.write("t.csv", "1")
    def warnings(data: DataFrame) = files.on(FileCalls.warm(data)).mkString
    assert(warnings(spark.read.text(path)).contains(s"$path: only Parquet"))
    assert(warnings(spark.range(3).toDF()).contains("nothing to warm"))
    assert(warnings(spark.read.schema("a int").csv(path).select("_metadata")).contains("reads _metadata"))
    withConf(spark, "spark.sql.sources.useV1SourceList" -> "") {
      assert(warnings(spark.read.schema("a int").csv(path)).contains("useV1SourceList lacks csv"))
    }
    val url = "jdbc:derby:memory:sources;create=true"
    spark.range(3).write.jdbc(url, "numbers", new java.util.Properties)
    assert(warnings(spark.read.jdbc(url, "numbers", new java.util.Properties)).contains("cache() it"))
    assert(
      Firesteel.report(spark).files.stream.map[AnyRef](_.get("format")).toArray.toSet == Set("text", "csv", "jdbc")
    )
    assert(files.on(FileCalls.forget(spark, files.path("gone")))._2.head.contains("had kept nothing of"))
    assert(warnings(spark.read.schema("a int").csv(path)) == "")
  }

  test("an inferred schema outlives the application, and no change of the files") {
    val home = newHome
    // Spark 3's reader asks no rule, so this is what the Python package does there.
    def load(spark: SparkSession, format: String, options: (String, String)*): DataFrame = {
      val (reader, path) = (spark.read.format(format).options(options.toMap), s"$home/$format")
      val found =
        if (spark.version.startsWith("3")) PythonCalls.load(spark, reader, java.util.Arrays.asList(path)) else null
      Option(found).fold(reader.load(path))(_.toDF())
    }
    def parses(spark: SparkSession, files: KeptFiles)(read: => DataFrame): Boolean = {
      val (expected, jobs) = (read.schema, new AtomicInteger)
      new DriverAccess(spark.sparkContext).awaitListeners(9000)
      spark.sparkContext.addSparkListener(new SparkListener {
        override def onJobStart(job: SparkListenerJobStart): Unit = jobs.incrementAndGet()
      })
      assert(files.on(read).schema == expected)
      new DriverAccess(spark.sparkContext).awaitListeners(9000)
      jobs.get > 0
    }
    val inferring = Seq("inferSchema" -> "true", "header" -> "true")
    run(home) { (spark, files) =>
      files.write("csv/day=1/a.csv", "a,b", "1,x")
      files.write("csv/day=2/b.csv", "a,b", "2,y")
      files.write("json/a.json", """{"a": {"b": [1]}}""")
      assert(parses(spark, files)(load(spark, "csv", inferring: _*)) && parses(spark, files)(load(spark, "json")))
      val t = files.on(load(spark, "csv", inferring: _*))
      // Inferring was the first read.
      files.reads("miss")(t.select("*"))
      assert(files.reasons.isEmpty)
    }
    run(home) { (spark, files) =>
      def csv = load(spark, "csv", inferring: _*)
      assert(!parses(spark, files)(csv) && !parses(spark, files)(load(spark, "json")))
      val t = files.on(csv)
      files.reads("hit")(t.select("*"))
      def view = {
        spark.sql(s"create or replace temporary view v using json options (path '$home/json')")
        spark.table("v")
      }
      assert(!parses(spark, files)(view))
      assert(parses(spark, files)(load(spark, "json", "primitivesAsString" -> "true")))
      withConf(spark, "spark.sql.timestampType" -> "TIMESTAMP_NTZ")(assert(parses(spark, files)(csv)))
      val changed = home.resolve("csv/day=2/b.csv")
      val time = Files.getLastModifiedTime(changed)
      files.write("csv/day=2/b.csv", "a,b", "z,y")
      Files.setLastModifiedTime(changed, time)
      Thread.sleep(50)
      assert(parses(spark, files)(csv) && !parses(spark, files)(csv))
      files.write("csv/day=3/c.csv", "a,b", "3,y")
      assert(parses(spark, files)(csv))
      files.on(Firesteel.forget(spark, home.toString))
      assert(files.entries.isEmpty)
    }
  }
}
