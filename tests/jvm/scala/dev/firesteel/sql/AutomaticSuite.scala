package dev.firesteel.sql

import java.io.File
import java.lang.ref.WeakReference
import java.nio.file.{Files, StandardCopyOption}

import scala.util.Try

import dev.firesteel.{Firesteel, Slow}
import org.apache.spark.SparkException
import org.apache.spark.scheduler.SparkListenerEvent
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions._

/** Caching with no `cache()`. The differential test of whole sessions mixes all of this at random. */
class AutomaticSuite extends AutomaticRig {
  import Answers._

  private def slow = Firesteel.pure(udf((id: Long) => { Thread.sleep(200); id }))
  private def byItem(frame: DataFrame) = frame.groupBy("item").agg(sum("price"))

  test("the point where two actions branch is kept, with its narrow columns, and it shows") {
    val tables = new Tables
    import tables._
    val shared = joined().where("id % 10 <> 3")
    keep(shared)
    assert(served(byItem(shared)) && served(joined().where("id % 10 <> 3").agg(max("id"))))
    assert(served(shared.where("id = 77").select("kind")) && served(shared.select("id").orderBy(desc("id")).limit(3)))

    val row = automatic.head
    assert(
      automatic.size == 1 && row.name.startsWith("sales[") && row.callSite.exists(_.startsWith("AutomaticRig.scala"))
    )
    assert(row.hits > 0 && row.buildSeconds > 0 && row.rawBytes < 3000 * 100)
    assert(byItem(shared).queryExecution.simpleString.contains("AutomaticCache reads sales["))

    // The wide column comes in once it is used.
    assert(served(shared.groupBy("notes").count()) && served(shared.agg(min("id"))))
    assert(automatic.map(_.rawBytes > 2000 * 500) == Seq(true))
  }

  test("queries that all use the same columns keep only those, until one needs another") {
    val tables = new Tables
    import tables._
    val shared = joined()
    assert((2 to 4).map(n => served(shared.groupBy(col("price") % n).count())) == Seq(false, true, true))
    val oneColumn = automatic.head.rawBytes
    assert(oneColumn < 2500 * 12)
    assert(served(shared.groupBy("kind").count()) && automatic.map(_.rawBytes > 3 * oneColumn) == Seq(true))
  }

  test("a plan with parts that have no type is kept like any other") {
    val tables = new Tables
    import tables._
    val shared = joined().withColumn("part", struct("id", "kind").withField("one", lit(1)).dropFields("kind"))
    keep(shared)
    assert(served(shared.groupBy("part.one").count()))
  }

  test("repeated SQL is kept through views, common table expressions and subqueries", Slow) {
    val tables = new Tables
    import tables._
    joined().createOrReplaceTempView("v")
    val text = "with totals as (select kind, sum(price) as total from v group by 1) " +
      "select * from totals where total >= (select avg(total) from totals) order by kind limit 4"
    assert(Seq.fill(3)(served(session.sql(text))) == Seq(false, true, true))
    joined().where("price > 2").createOrReplaceTempView("v")
    assert(!served(session.sql(text)))
  }

  test("a costly result above one that is kept is made from it, and kept too", Slow) {
    val tables = new Tables
    import tables._
    keep(joined())
    val ranked = joined().selectExpr("kind", "notes", "rank() over (partition by item order by price) as rank")
    for (n <- 2 to 4) assert(served(ranked.groupBy(col("rank") % n).count()))
    assert(automatic.size == 2 && served(ranked.groupBy("notes", "rank").count()))
  }

  test("plans that Spark takes for the same, but that differ, are apart") {
    val tables = new Tables
    import tables._
    def summed(order: String) = joined()
      .selectExpr("kind", "price", "1e16 + id * 0d as big", "1d as one", "-1e16 + id * 0d as less")
      .selectExpr("kind", "price", s"$order as total")
    keep(summed("(big + one) + less"))
    served(summed("(big + less) + one").groupBy().agg(max("total")))
    for (zero <- Seq("0.0d", "-0.0d")) served(joined().selectExpr(s"string(price * $zero) as text").distinct())
  }

  test("a changed source or setting is never served, even to a query that was planned before") {
    val tables = new Tables
    import tables._
    val shared = joined()
    keep(shared)
    val (planned, before) = (byItem(shared), of(byItem(shared)))
    planned.queryExecution.executedPlan

    // The same name and time.
    val files = new File(folder, "sales").listFiles().filter(_.getName.endsWith(".parquet")).sorted
    val (first, second) = (files(0), files(1))
    new File(first.getParent, s".${first.getName}.crc").delete()
    val time = first.lastModified
    Files.copy(second.toPath, first.toPath, StandardCopyOption.REPLACE_EXISTING)
    first.setLastModified(time)
    assert(
      !Try(of(planned)).toOption.contains(before) && Try(of(planned)).toOption == Try(
        of(byItem(joined(spark)))
      ).toOption
    )

    writeSales(100, "overwrite")
    for (_ <- 1 to 3) served(byItem(joined()))
    assert(served(byItem(joined())))
    writeSales(200, "append")
    served(byItem(joined()))

    val early = byItem(joined())
    early.queryExecution.executedPlan
    session.conf.set("spark.sql.caseSensitive", true)
    assert(early.collect().nonEmpty && !readsAutomatic(early))

    def hours = joined().selectExpr("kind", "price", "hour(timestamp_seconds(id)) as hour")
    for (zone <- Seq("UTC", "UTC", "UTC", "Asia/Tokyo")) {
      session.conf.set("spark.sql.session.timeZone", zone)
      served(hours.groupBy("hour").count())
    }
  }

  test("a query that could see the partitions keeps its own plan") {
    val tables = new Tables
    import tables._
    val shared = joined().drop("notes")
    keep(shared)
    val seeing = Seq[DataFrame => DataFrame](
      _.sample(0.3, 7).groupBy().count(),
      _.limit(5).groupBy().count(),
      _.groupBy().agg(first("kind")).groupBy().count(),
      _.groupBy("kind").agg(size(collect_list("id"))),
      _.select(monotonically_increasing_id().as("n")).agg(count("n")),
      _.selectExpr("row_number() over (partition by kind order by price) as n").agg(max("n")),
      _.dropDuplicates("kind").groupBy().count(),
      _.observe("seen", count(lit(1))).groupBy().count()
    )
    assert(!seeing.map(query => served(query(shared))).contains(true))

    val collected = shared.where("id < 2000")
    collected.collect()
    assert(readsAutomatic(collected))
    def partitions(frame: DataFrame) =
      frame.queryExecution.toRdd.mapPartitions(rows => Iterator(rows.size)).collect().toSeq
    assert(partitions(collected) == partitions(joined(spark).drop("notes").where("id < 2000")))
  }

  test("an aggregate is written from it, but not into one of its own sources") {
    val tables = new Tables
    import tables._
    val shared = joined()
    keep(shared)
    def hitsOf(write: => Unit) = {
      val before = automatic.map(_.hits).sum
      write
      automatic.map(_.hits).sum - before
    }
    assert(hitsOf(byItem(shared).write.parquet(s"$folder/totals")) > 0)
    assert(of(spark.read.parquet(s"$folder/totals")) == of(byItem(joined(spark))))
    assert(hitsOf(shared.select("id", "kind").write.parquet(s"$folder/rows")) == 0)
    assert(hitsOf(shared.select("key", "kind").distinct().write.mode("append").parquet(s"$folder/items")) == 0)
  }

  test("if the fill fails, the user's own plan runs, and it is not tried again") {
    val tables = new Tables
    import tables._
    session.conf.set("spark.sql.ansi.enabled", true)
    sales().createTempView("s")
    val shared =
      session.sql("select * from (select *, 10 div price as ratio from s) join range(50) r(key) on item = key")
    assert(!Seq("id", "item", "price").exists(name => served(shared.groupBy(col(name) % 2).count())))
    assert(shouldCache.map(_.message).mkString.contains("since computing all of it fails with DIVIDE_BY_ZERO"))
    assert(errorClassOf(intercept[Exception](shared.agg(max("ratio")).collect())) == "DIVIDE_BY_ZERO")
    assert(automatic.isEmpty)
  }

  test("a fill that takes far longer than the queries is given up", Slow) {
    val tables = new Tables
    import tables._
    val first = joined().withColumn("slow", slow(col("id")))
    assert(!Seq("id", "item").exists(name => served(first.groupBy(col(name) % 2).count())))
    assert(first.groupBy().count().queryExecution.simpleString.contains("since computing all of it takes over"))
  }

  test("a user who cancels the query during the fill gets that error") {
    val tables = new Tables
    import tables._
    val second = joined().withColumn("slow", slow(col("id")))
    second.groupBy("kind").count().collect()
    sc.setJobGroup("cancelled", "", interruptOnCancel = true)
    val canceller = new Thread(() => {
      eventually(assert(automatic.exists(_.partitions.nonEmpty)))
      sc.cancelJobGroup("cancelled")
    })
    canceller.start()
    try assert(intercept[SparkException](second.groupBy("price").count().collect()).getMessage.contains("cancelled"))
    finally sc.clearJobGroup()
    canceller.join()
    assert(automatic.isEmpty)
  }

  test("what has no version, or calls a UDF that nobody has vouched for, gets only a finding", Slow) {
    val tables = new Tables
    import tables._
    val (plain, vouched) = (udf((id: Long) => id % 3), Firesteel.pure(udf((id: Long) => id % 4)))
    def isKept(frame: DataFrame) = (1 to 3).map(n => served(frame.groupBy(col("id") % n).count())).last
    def alone(salt: Int) = sales().where(s"id >= -$salt")
    def ranked(frame: DataFrame) = frame.selectExpr("*", "rank() over (partition by item order by price) as rank")
    val refused = Seq(
      alone(1).withColumn("third", plain(col("id"))) -> "calls the UDF",
      ranked(alone(2).withColumn("day", current_date())) -> "current_date",
      ranked(alone(3).where("date('today') > date'2020-01-01'")) -> "today's date",
      ranked(alone(4).localCheckpoint()) -> "has no version",
      ranked(session.read.option("ignoreMissingFiles", true).parquet(s"$folder/sales")) -> "missing files"
    )
    for ((frame, reason) <- refused) {
      assert(!isKept(frame))
      frame.groupBy("price").count().collect()
      assert(shouldCache.exists(_.message.contains(reason)), reason)
    }
    assert(!isKept(alone(5).select("id", "price")))
    assert(isKept(alone(6).withColumn("fourth", vouched(col("id")))))

    // A user's cache has a version, whatever it was made of.
    val cached = alone(7).withColumn("third", plain(col("id"))).cache()
    cached.count()
    assert(isKept(ranked(cached)))
    cached.unpersist(blocking = true)
    assert(!served(ranked(cached).groupBy("rank").count()))
  }

  test("it serves only its own session, and goes when a block is lost or its client leaves", Slow) {
    val tables = new Tables
    import tables._
    keep(joined())
    val other = spark.newSession()
    other.conf.set(Key, true)
    val foreign = joined(other).agg(max("id"))
    foreign.collect()
    assert(
      automatic.size == 2 && scans(foreign).map(_.relation.cacheBuilder.cachedColumnBuffers.id) == Seq(
        sc.getPersistentRDDs.keys.max
      )
    )
    Firesteel.release(sc, "* (automatic)*")

    val filtered = joined().where("id > 9")
    keep(filtered)
    loseBlocks(0 to 0)
    val lost = automatic.map(_.id)
    served(byItem(filtered))
    assert(lost.size == 1 && !automatic.exists(row => lost.contains(row.id)))
    Firesteel.release(sc, "* (automatic)*")

    def post(event: SparkListenerEvent) = {
      val bus = sc.getClass.getMethod("listenerBus").invoke(sc)
      bus.getClass.getMethod("post", classOf[SparkListenerEvent]).invoke(bus, event)
    }
    post(SparkListenerThriftServerOperationStart("statement", "client"))
    sc.setJobGroup("statement", "")
    try keep(joined().where("id > 5"))
    finally sc.clearJobGroup()
    assert(automatic.size == 1)
    post(SparkListenerThriftServerSessionClosed("client"))
    eventually(assert(automatic.isEmpty))
  }

  test("with the setting off it is only advised, and the record holds no DataFrame") {
    val tables = new Tables
    import tables._
    session.conf.set(Key, false)
    def run() = {
      val shared = joined().selectExpr("id as advised", "kind")
      for (n <- 1 to 3) shared.groupBy(col("advised") % n).count().collect()
      new WeakReference(shared.queryExecution.analyzed)
    }
    val plan = run()
    assert(
      shouldCache.filter(_.name.contains("advised")).map(_.fix.contains(s"$Key=true")) == Seq(true) && automatic.isEmpty
    )
    spark.range(1).collect()
    eventually {
      System.gc()
      assert(plan.get == null)
    }
  }
}

final case class SparkListenerThriftServerOperationStart(groupId: String, sessionId: String) extends SparkListenerEvent
final case class SparkListenerThriftServerSessionClosed(sessionId: String) extends SparkListenerEvent
