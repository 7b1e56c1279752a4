package dev.firesteel.monitoring

import java.io.File
import java.nio.file.Files

import scala.concurrent.Await
import scala.concurrent.duration._

import dev.firesteel.lifecycle.ReaderId
import dev.firesteel.monitor.executor.{BlockRequestMetrics, TaskCacheMetrics}
import dev.firesteel.plugin.DriverServices
import dev.firesteel.store.Data._
import dev.firesteel.{Firesteel, Slow, SparkSuite}
import org.apache.spark.SparkContext
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.functions.{col, udf}
import org.apache.spark.storage.StorageLevel._
import org.scalatest.BeforeAndAfterAll

class Hooked(var value: Int) extends java.io.Externalizable {
  def this() = this(0)
  override def writeExternal(out: java.io.ObjectOutput): Unit = out.writeInt(value)
  override def readExternal(in: java.io.ObjectInput): Unit = value = in.readInt()
}

/** Findings, advice and lifetimes, which are all decided on the driver. */
class AdviceSuite extends SparkSuite with Reports with BeforeAndAfterAll {
  private var session: SparkSession = _
  private def spark = session
  def sc: SparkContext = spark.sparkContext

  override def beforeAll(): Unit = session = start(
    "local[2]",
    "spark.sql.shuffle.partitions" -> "2",
    "spark.firesteel.memory" -> "128m",
    "spark.cleaner.ttl" -> "3600",
    "spark.firesteel.findings.minTime" -> "300ms"
  )

  override def afterAll(): Unit = spark.stop()

  override def withFixture(test: NoArgTest) =
    try super.withFixture(test)
    finally
      if (!sc.isStopped) {
        spark.catalog.clearCache()
        sc.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
      }

  private def costly(rows: Int) = {
    val delay = udf { (id: Long) =>
      Thread.sleep(100)
      id * 2
    }
    spark.range(0, rows.toLong, 1, 2).withColumn("twice", delay(col("id")))
  }

  test("caches that a library forgets are one leak, and one that is read is not") {
    val kept = spark.range(50).cache()
    def forgetful(n: Int) = spark.range(n.toLong).selectExpr("id + 1 as next").cache().count()
    for (n <- 1 to 5) forgetful(n) + kept.count()
    val findings = snapshot.findings.filter(_.kind != "dead_setting")
    assert(findings.map(_.kind) == Seq("leak") && findings.head.evidence("caches") == 5)
    val report = Firesteel.report(spark)
    assert(report.caches.stream.mapToLong(_.get("hits").asInstanceOf[Long]).max.getAsLong == 8)
    assert(
      report.findings.stream
        .filter(_.get("kind") == "leak")
        .findAny
        .get
        .get("evidence")
        .asInstanceOf[java.util.Map[String, Long]]
        .get("caches") == 5
    )
    assert(findings.head.callSite.get.startsWith("AdviceSuite.scala:"))
  }

  test("caches from one line that are all still read are no leak") {
    val parts = (1 to 5).map(n => sc.parallelize(1 to n, 1).cache())
    for (_ <- 1 to 2; part <- parts) part.count()
    assert(snapshot.findings.map(_.name) == Seq("spark.cleaner.ttl"))
  }

  test("what is computed again and again should be cached, until it is") {
    val (rdd, table) = (slow(2, 150).map(_ + 1).setName("slow"), costly(4))
    for (n <- 1 to 3) {
      assert(found("should_cache").isEmpty)
      rdd.filter(_ > n).count()
      table.groupBy(col("twice") % (n + 1)).count().collect()
    }
    assert(found("should_cache").map(_.name.takeWhile(_ != '[')).sorted == Seq("DataFrame", "slow"))
    assert(found("should_cache").forall(_.evidence("wasted_seconds").asInstanceOf[Double] >= 0.6))
    rdd.cache()
    table.cache()
    assert(found("should_cache").isEmpty)
  }

  test("what several caches are each filled from should be cached too") {
    val (rdd, table) = (slow(2, 150).setName("shared"), costly(6))
    for (n <- 1 to 3) {
      rdd.map(_ * n).cache().count()
      table.selectExpr(s"twice * $n").cache().count()
    }
    assert(found("should_cache").map(_.name.takeWhile(_ != '[')).sorted == Seq("DataFrame", "shared"))
    rdd.cache()
    table.cache()
    assert(found("should_cache").isEmpty)
  }

  test("a cache that costs more than its source has a negative return") {
    val cheap = slow(1, 0).cache().setName("cheap")
    for (_ <- 1 to 2) cheap.count()
    assert(kindsOf("cheap").isEmpty)
    val slowRead =
      BlockRequestMetrics(
        cheap.id,
        0,
        isMiss = false,
        isDelivered = true,
        isProbe = false,
        readNanos = 60e9.toLong,
        0,
        0,
        0
      )
    DriverServices
      .of(sc)
      .receive(TaskCacheMetrics(ReaderId(isQuery = false, 0), None, Seq(slowRead), Nil, Map.empty).toBytes)
    assert(kindsOf("cheap") == Seq("negative_return"))
  }

  test("a query is credited only with the columns and rows that it would have computed") {
    val table = costly(8).cache()
    for (_ <- 1 to 3) table.selectExpr("sum(id)").collect()
    val wasted = only.savedSeconds
    assert(wasted < -0.5 && kindsOf(only.name).contains("negative_return"))
    table.where("id = 1").selectExpr("sum(twice)").collect()
    val forOneRow = only.savedSeconds - wasted
    table.selectExpr("sum(twice)").collect()
    assert(only.savedSeconds - wasted - forOneRow > math.max(0.6, 4 * forOneRow))
  }

  test("a shuffle below a cache is saved by each new query, and not by one that is run again") {
    val table = costly(8).repartition(2).cache()
    val query = table.select("twice")
    for (_ <- 1 to 3) query.collect()
    val before = only.savedSeconds
    for (_ <- 1 to 2) table.selectExpr("sum(twice)").collect()
    assert(before < 0.8 && only.savedSeconds - before > 1.4)
  }

  test("the ledger keeps no plan of a query that has ended") {
    def queried() = {
      val table = spark.range(0, 100, 1, 2).cache()
      val query = table.groupBy(col("id") % 7).count()
      // The second run skips a stage.
      for (_ <- 1 to 2) assert(query.collect().length == 7)
      table.unpersist(blocking = true)
      new java.lang.ref.WeakReference(query.queryExecution.executedPlan)
    }
    val plan = queried()
    eventually {
      // Spark's own threads hold the last one.
      spark.range(1).collect()
      System.gc()
      assert(plan.get == null)
    }
  }

  test("findings come largest first") {
    val rdds = Seq(2, 6, 4).map(size => noise(sc, size, 1).setName(s"size $size").persist(MEMORY_ONLY_SER))
    rdds.foreach(_.count())
    assert(snapshot.findings.map(_.name).take(3) == Seq("size 6", "size 4", "size 2"))
  }

  test("columns that no query reads are named, until one does") {
    val table =
      spark.range(100000).selectExpr("id", "xxhash64(id) as a", "xxhash64(id, 1) as b", "xxhash64(id, 2) as c").cache()
    for (_ <- 1 to 2) table.where("a > 0").selectExpr("sum(id)").collect()
    assert(found("unread_columns").map(_.evidence("columns")) == Seq(Seq("b", "c")))
    table.select("b").cache().count()
    assert(found("unread_columns").isEmpty)
  }

  test("what keeps a frequent query out of the cache is named") {
    val table = spark.range(400000).selectExpr("id", "cast(xxhash64(id) as string) as text").cache()
    for (_ <- 1 to 3) table.where("id > 5").selectExpr("max(text)").collect()
    assert(found("not_native").isEmpty)
    for (_ <- 1 to 3) table.where("text rlike '7+1'").selectExpr("percentile_approx(id, 0.5)").collect()
    assert(
      found("not_native").map(_.message.toLowerCase.contains("percentile_approx")) == Seq(true),
      found("not_native")
    )
  }

  test("a cache is stale once its files change") {
    val directory = temporaryDirectory()
    def add(name: String) = Files.write(new File(directory, name).toPath, "line\n".getBytes)
    add("first").toFile.setLastModified(System.currentTimeMillis - 5000)
    spark.read.text(directory.getPath).cache().count()
    val lines = sc.textFile(directory.getPath).cache()
    lines.count()
    add("_SUCCESS")
    assert(found("stale").isEmpty)
    add("second").toFile.setLastModified(System.currentTimeMillis + 1000)
    assert(found("stale").size == 2 && found("stale").forall(_.message.contains("second")))
    assert(!Firesteel.report(spark).toString.contains("stale") && lines.count() == 1)
  }

  test("a checkpoint beside a cache is stored twice, and a local one is left alone") {
    sc.setCheckpointDir(temporaryDirectory().getPath)
    val (rdd, local) = (slow(2, 0).cache(), slow(2, 0).localCheckpoint().setName("local"))
    rdd.checkpoint()
    Seq(rdd, local).foreach(_.count())
    spark.range(10).cache().checkpoint()
    assert(found("stored_twice").size == 2 && kindsOf("local").isEmpty)
    assert(Firesteel.release(spark, "*") == 2 && local.count() == 2)
  }

  test("slow classes and needless replicas are named") {
    sc.parallelize(1 to 20000, 2).map(new Hooked(_)).persist(MEMORY_ONLY_SER).count()
    noise(sc, 2, 1).persist(MEMORY_ONLY_SER_2).count()
    assert(kindsOf(classOf[Hooked].getName) == Seq("slow_class"))
    assert(found("wrong_level").map(_.evidence("better")) == Seq("MEMORY_ONLY_SER"))
  }

  test("a scope fills, nests, and releases on an error") {
    val table = spark.range(0, 100, 1, 4).selectExpr("id * 3 as id")
    table.collect()
    intercept[ArithmeticException](Firesteel.cached(table, "outer").use { outer =>
      assert(only.cachedPartitions == 4 && reads(only) == 0L -> 4L)
      Firesteel.cached(spark.range(0, 100, 1, 4).selectExpr("id * 3 as id"), "inner").use(_.collect())
      outer.collect()
      assert(only.name == "outer" && reads(only) == 8L -> 4L)
      throw new ArithmeticException
    })
    assert(names.isEmpty && table.storageLevel == NONE)
    intercept[Exception](Firesteel.cached(slow(2, 0).map(n => 1 / (n - 2)), "failing"))
    val own = slow(2, 0).cache().setName("own")
    Firesteel.cached(own, "borrowed", DISK_ONLY).close()
    assert(names == Seq(own.name) && only.cachedPartitions == 2)
  }

  test("keepLast releases a cache only once its successor is filled") {
    val (source, computed) = counted(slow(2, 0))
    var step = source
    var table = costly(2)
    for (n <- 1 to 5) {
      step = Firesteel.keepLast(step.map(_ + 1), "step", 2)
      table = Firesteel.keepLast(table.withColumn("twice", col("twice") + 1), "table", 1)
      assert(names == Seq.fill(math.min(n, 2))("step") :+ "table")
    }
    assert(step.sum() == 13 && computed() == 2 && table.collect().map(_.getLong(1)).sum == 12)
    assert(snapshot.released.take(4).forall(_.hits == 2) && found("leak").isEmpty)
    assert(Firesteel.release(spark, "st?p*") == 2 && names == Seq("table"))
  }

  test("releaseAfter counts jobs and queries, and a block releases what it made") {
    val rdd = Firesteel.releaseAfter(slow(2, 0), 2)
    val table = Firesteel.releaseAfter(spark.range(0, 9, 1, 2), 2)
    for (left <- Seq(2, 0)) {
      rdd.map(_ -> 1).reduceByKey(_ + _).count()
      table.groupBy("id").count().count()
      assert(names.size == left)
    }
    val before = slow(1, 0).cache().setName("before")
    val block = Firesteel.releasing(spark)
    before.map(_ + 1).cache().count()
    spark.range(3).cache()
    block.close()
    assert(names == Seq(before.name))
  }

  test("advice knows the size, and what pays") {
    val lineitem = spark.read.parquet(s"${sys.env("TPCH_DIR")}/lineitem.parquet")
    for (
      table <- Seq(
        lineitem,
        lineitem.groupBy("l_orderkey").count(),
        spark.range(0, 500000, 1, 20).selectExpr("hash(id)")
      )
    ) {
      val advice = Firesteel.advise(table, 3)
      assert(names.isEmpty && advice.level == "MEMORY_ONLY_SER")
      Firesteel
        .cached(table, "table")
        .use(filled =>
          assert(filled.count() == advice.rows && math.abs(advice.sizeBytes.toDouble / only.bytes - 1) < 0.25)
        )
    }
    assert(Firesteel.advise(costly(4), 2).pays && !Firesteel.advise(costly(4), 1).pays)
    val huge = Firesteel.advise(spark.range(0, 12000000, 1, 8).selectExpr("xxhash64(id)"), 3, 2)
    assert(huge.level == "MEMORY_AND_DISK_SER_2" && Firesteel.advise(spark.range(0), 3).sizeBytes == 0)
  }

  test("what the driver keeps of released caches is bounded") {
    val before = snapshot.totals.released
    for (_ <- 1 to 3000) sc.emptyRDD[Int].cache().unpersist()
    assert(snapshot.released.size == 100 && snapshot.totals.released == before + 3000)
  }

  test("a broken report from a task harms nothing") {
    expectWarnings("could not read a task's report")
    DriverServices.of(sc).receive(Array[Byte](1, 2, 3))
    assert(slow(2, 0).cache().count() == 2 && only.misses == 2)
  }

  test("idle caches expire, but not those that are pinned, held, running or checkpoints", Slow) {
    spark.stop()
    session = start("local[2]", "spark.firesteel.idleTimeout" -> "2s")
    spark.range(5).cache().count()
    val checkpoint = slow(1, 0).localCheckpoint().setName("checkpoint")
    checkpoint.count()
    sc.setLocalProperty("spark.firesteel.priority", "pinned")
    val pinned = slow(1, 0).cache().setName("pinned")
    pinned.count()
    sc.setLocalProperty("spark.firesteel.priority", null)
    val held = Firesteel.cached(slow(1, 0), "held")
    val (running, idle) = (slow(1, 4000).cache().setName("running"), slow(1, 0).cache().setName("idle"))
    val job = running.countAsync()
    idle.count()
    Await.result(job, 1.minute)
    assert(names == Seq("checkpoint", "held", "pinned", "running") && idle.getStorageLevel == NONE)
    assert(snapshot.released.size == 2 && snapshot.released.forall(_.idleSeconds >= 2))
    info(s"released after ${snapshot.released.map(_.idleSeconds)}")
    assert(checkpoint.count() + pinned.count() + running.count() + held.use(_.count()) == 4)
  }
}
