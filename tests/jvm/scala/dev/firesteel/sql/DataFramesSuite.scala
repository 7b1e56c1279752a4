package dev.firesteel.sql

import java.io.File
import java.util.zip.ZipFile

import scala.io.Source

import dev.firesteel.bench.Measure
import dev.firesteel.{ClusterSuite, Held, Slow}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.broadcast
import org.apache.spark.storage.StorageLevel._

class DataFramesSuite extends ClusterSuite {
  import Answers._

  private def events = spark.range(0, 50000, 1, 2).selectExpr("id", "id % 7 as kind", "concat('user', id % 90) as user")
  private def summary(frame: DataFrame) = frame.groupBy("kind").agg("id" -> "sum", "user" -> "max")
  private def newPath() = new File(temporaryDirectory(), "data").getPath

  test("each level gives the same answers, from the native store or from files") {
    val expected = of(summary(events))
    val levels = Seq(MEMORY_AND_DISK, MEMORY_ONLY, MEMORY_ONLY_SER, OFF_HEAP, MEMORY_AND_DISK_2, DISK_ONLY)
    for (level <- levels) withClue(level) {
      val frame = events.persist(level)
      assert(of(summary(frame)) == expected && frame.storageLevel == level)
      // One task reads both partitions, so at least one may come from the other executor.
      assert(of(summary(frame.coalesce(1))) == expected)
      val now = held
      assert((now.usage.blocks, now.files) == (if (level.useMemory) (2 * level.replication, 0) else (0, 2)))
      frame.unpersist(blocking = true)
      assert(held == Held.Nothing)
    }
  }

  test("a frame larger than the pool spills, or is partly recomputed") {
    val noise = spark.range(0, 1600000, 1, 4).selectExpr(Seq.tabulate(5)(n => s"xxhash64(id, $n) as c$n"): _*)
    def digest = of(noise.selectExpr("bit_xor(c0)", "bit_xor(c4)", "count(*)"))
    val expected = digest
    for (level <- Seq(MEMORY_AND_DISK, MEMORY_ONLY)) {
      noise.persist(level)
      for (_ <- 1 to 2) assert(digest == expected)
      val now = held
      assert(now.usage.blocks > 0 && now.usage.blocks < 4 && (now.files > 0) == level.useDisk)
      noise.unpersist(blocking = true)
    }
  }

  test("generated code reads vectors, with adaptive execution on and off") {
    for (adaptive <- Seq(true, false)) withConf(spark, "spark.sql.adaptive.enabled" -> adaptive) {
      assert(readsVectors(summary(events.cache())))
    }
  }

  test("Parquet's and ORC's vectors are taken directly") {
    val columns = Seq("id", "if(id % 3 = 0, null, id * 0.25) as price", "cast(id as decimal(30, 1)) as wide") ++
      Seq("if(id % 5 = 0, null, string(id % 9)) as s", "array(named_struct('a', id), null) as nested") ++
      Seq("id % 2 = 0 as even", "smallint(id) as small", "cast(id % 99 as decimal(5, 1)) as narrow", "id % 2 as part")
    for (format <- Seq("parquet", "orc")) {
      val path = newPath()
      spark.range(1, 10001, 1, 1).selectExpr(columns: _*).write.partitionBy("part").format(format).save(path)
      val frame = spark.read.format(format).load(path)
      sameWhenCached(frame)()
      val total = frame.cache().selectExpr("sum(id)")
      assert(total.collect().head.getLong(0) == 50005000)
      assert(takesVectors(scans(total).head))
    }
  }

  test("the planner sees the decoded size and the true row count") {
    val repetitive = spark.range(0, 200000, 1, 2).selectExpr("id", "repeat('x', 100) as padding").cache()
    repetitive.count()
    val stats = repetitive.select("*").queryExecution.optimizedPlan.stats
    assert(stats.sizeInBytes == 200000 * 112 && stats.rowCount.contains(BigInt(200000)))
    assert(Measure.cachedBytes(sc) < 100000)
    val joined = repetitive.as("l").join(repetitive.as("r"), "id")
    assert(joined.queryExecution.sparkPlan.toString.contains("SortMergeJoin"))
  }

  test("broadcast joins, caches of caches, checkpoints and CACHE TABLE") {
    sc.setCheckpointDir(newPath())
    sameWhenCached(events.where("id < 500"))(
      frame => spark.range(0, 900, 3, 2).join(broadcast(frame), "id"),
      _.select("user", "id").checkpoint().groupBy("user").count(),
      _.select("user").localCheckpoint().distinct()
    )
    val parent = events.cache()
    for (child <- Seq(parent.select("user", "kind"), summary(parent))) sameWhenCached(child)()
    spark.catalog.clearCache()
    sc.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
    spark.sql("cache table numbers as select * from range(0, 100, 1, 2)")
    eventually(assert(held.usage.blocks == 2))
    assert(spark.sql("select sum(id) from numbers").head().getLong(0) == 4950)
  }

  test("foreachBatch with persist") {
    val path = newPath()
    events.write.parquet(path)
    var seen = Seq.empty[(Seq[String], Long)]
    val stream = spark.readStream.schema(events.schema).parquet(path).writeStream
    val query = stream
      .foreachBatch { (batch: DataFrame, _: Long) =>
        seen :+= of(summary(batch.persist())) -> held.usage.blocks
        batch.unpersist(): Unit
      }
      .start()
    try query.processAllAvailable()
    finally query.stop()
    assert(seen.map(_._1) == Seq(of(summary(events))) && seen.head._2 > 0)
  }

  test("the 22 TPC-H queries", Slow) {
    val tables = new File(sys.env("TPCH_DIR")).listFiles.filter(_.getName.endsWith(".parquet")).map { file =>
      val name = file.getName.stripSuffix(".parquet")
      spark.read.parquet(file.getPath).createTempView(name)
      name
    }
    val texts = new ZipFile(sys.env("SPARK_SQL_TESTS_JAR"))
    val queries =
      (1 to 22).map(n => Source.fromInputStream(texts.getInputStream(texts.getEntry(s"tpch/q$n.sql"))).mkString)
    val expected = queries.map(query => of(spark.sql(query)))
    assert(expected.count(_.nonEmpty) >= 20)
    tables.foreach(spark.catalog.cacheTable)
    for ((query, answer) <- queries.zip(expected)) {
      val cached = spark.sql(query)
      assert(of(cached) == answer && cached.queryExecution.withCachedData.toString.contains("InMemoryRelation"), query)
    }
    assert(held.usage.blocks >= 8)
  }
}
