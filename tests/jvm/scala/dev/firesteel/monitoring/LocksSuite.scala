package dev.firesteel.monitoring

import java.net.URI
import java.util.concurrent.CountDownLatch
import java.util.concurrent.TimeUnit.SECONDS

import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._
import scala.concurrent.{Await, Future, blocking}

import dev.firesteel.plugin.DriverServices
import dev.firesteel.{Firesteel, SparkSuite}
import org.apache.hadoop.fs.{FileStatus, Path, RawLocalFileSystem}
import org.apache.spark.SparkContext
import org.apache.spark.sql.SparkSession
import org.scalatest.BeforeAndAfterAll

/** Spark's own threads go on while Firesteel's are held up. The timeouts only turn a hang into a failure. */
class LocksSuite extends SparkSuite with BeforeAndAfterAll {
  private lazy val spark: SparkSession = start(
    "local[2]",
    "spark.sql.shuffle.partitions" -> "2",
    "spark.hadoop.fs.held.impl" -> classOf[HeldFileSystem].getName
  )
  private def sc: SparkContext = spark.sparkContext

  override def afterAll(): Unit = spark.stop()

  private def finishes[T](work: => T): T = Await.result(Future(blocking(work)), 60.seconds)

  /** Plans, fills, reads and releases caches of both kinds, and waits until every listener has heard of it. */
  private def useCaches(): Unit = {
    val numbers = spark.range(100).selectExpr("abs(id) as n")
    Firesteel.cached(numbers, "numbers").use(cached => assert(cached.where("n < 10").count() == 10))
    val rdd = sc.parallelize(1 to 100, 2).cache()
    assert(rdd.count() == 100 && rdd.sum() == 5050)
    rdd.unpersist(blocking = true)
    val bus = sc.getClass.getMethod("listenerBus").invoke(sc)
    bus.getClass.getMethod("waitUntilEmpty", classOf[Long]).invoke(bus, Long.box(60000))
  }

  private def unfolding = {
    val session = spark.newSession()
    session.conf.set("spark.sql.optimizer.excludedRules", "org.apache.spark.sql.catalyst.optimizer.ConstantFolding")
    session
  }

  private val reports = Seq[(String, () => String)](
    "a call" -> (() => Firesteel.report(spark, checkSources = true).toJson),
    "SQL" -> (() => spark.sql("select firesteel_report('json', true)").head().getString(0)),
    "SQL that is not folded" -> (() =>
      unfolding.range(1).selectExpr("firesteel_report('json', true)").head().getString(0)
    )
  )

  for ((asker, report) <- reports) test(s"jobs, listeners and planning go on while $asker waits for a report") {
    val directory = temporaryDirectory().getPath + "/table"
    spark.range(10).write.parquet(directory)
    val table = spark.read.parquet(s"held://$directory").cache()
    assert(table.count() == 10)

    val hold = HeldFileSystem.hold()
    val made = Future(blocking(report()))
    try {
      assert(hold.reached.await(60, SECONDS))
      finishes(useCaches())
      assert(!made.isCompleted)
    } finally hold.released.countDown()
    assert(Await.result(made, 60.seconds).contains("\"cached_partitions\""))
    table.unpersist(blocking = true)
  }

  test("neither a report nor the planning of a query needs the ledger's lock while no cache changes") {
    val table = spark.range(7).cache()
    assert(table.count() == 7)
    val services = DriverServices.of(sc)
    services.report()
    services.ledger.synchronized {
      assert(finishes(services.report()).caches.size == 1)
      assert(finishes(spark.range(3).where("id > 1").queryExecution.executedPlan).output.size == 1)
    }
    table.unpersist(blocking = true)
  }

  test("a report in SQL is made on the driver even if the optimizer does not fold it") {
    val texts = unfolding.range(0, 2, 1, 2).selectExpr("firesteel_report()").collect().map(_.getString(0))
    assert(texts.distinct.length == 1 && texts.head.contains("\"totals\""))
  }
}

/** Local files, whose listing a test can hold up, as a slow store would. */
class HeldFileSystem extends RawLocalFileSystem {
  override def getUri: URI = URI.create("held:///")

  override def listStatus(path: Path): Array[FileStatus] = {
    for (hold <- HeldFileSystem.current) {
      hold.reached.countDown()
      hold.released.await()
    }
    super.listStatus(path)
  }
}

object HeldFileSystem {
  final class Hold { val reached, released = new CountDownLatch(1) }

  @volatile private var current: Option[Hold] = None

  def hold(): Hold = {
    current = Some(new Hold)
    current.get
  }
}
