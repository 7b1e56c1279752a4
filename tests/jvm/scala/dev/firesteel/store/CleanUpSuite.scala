package dev.firesteel.store

import java.util.concurrent.Executors

import scala.concurrent.duration._
import scala.concurrent.{Await, ExecutionContext, Future}
import scala.util.{Random, Try}

import dev.firesteel.plugin.DriverServices
import dev.firesteel.util.BestEffort
import dev.firesteel.{Held, SharedCluster, Slow, SparkSuite, Warnings}
import org.apache.spark.scheduler.{SparkListener, SparkListenerJobEnd}
import org.apache.spark.sql.SparkSession
import org.apache.spark.storage.StorageLevel._
import org.apache.spark.{SparkConf, SparkEnv}
import org.scalatest.BeforeAndAfterAll

/** Caches go when Spark would let them go. Unlike in other suites, nothing here holds the persisted RDDs. */
class CleanUpSuite extends SparkSuite with BeforeAndAfterAll {
  private lazy val spark = SparkSession
    .builder()
    .config(new SparkConf().setMaster("local-cluster[1,4,1024]").setAppName(suiteName))
    .config("spark.serializer", "dev.firesteel.FiresteelSerializer")
    .config("spark.sql.shuffle.partitions", "2")
    // A collection would let Spark's cleaner hide a cache that was left behind.
    .config("spark.cleaner.periodicGC.interval", "1d")
    .getOrCreate()

  private def sc = spark.sparkContext

  private def held = dev.firesteel.Executors.each(sc, 1)(() => Held.here).head

  override def beforeAll(): Unit = SharedCluster.stop()

  override def afterAll(): Unit = spark.stop()

  test("Spark's cleaner frees the memory and the files of an RDD that nobody refers to", Slow) {
    def fill() = Seq(OFF_HEAP, DISK_ONLY).map(Data.orders(sc, 2, 1000).persist(_))
    var caches = fill()
    assert(caches.map(_.count()).sum == 4000 && held.usage.blocks == 2 && held.files == 2)
    caches = Nil
    eventually {
      System.gc()
      assert(held == Held.Nothing && sc.getPersistentRDDs.isEmpty)
    }
    assert(DriverServices.of(sc).report().totals.released == 2)
  }

  test("a query that was planned before unpersist leaves no cache behind, and still gives its answer") {
    val frame = spark.range(0, 1000, 1, 2).persist()
    val query = frame.selectExpr("id + 1")
    query.queryExecution.executedPlan
    frame.unpersist(blocking = true)
    assert(query.collect().length == 1000 && sc.getPersistentRDDs.size == 1)
    eventually(assert(sc.getPersistentRDDs.isEmpty && held == Held.Nothing))
    assert(query.collect().map(_.getLong(0)).sum == 500500 && held == Held.Nothing)
  }

  test("nor does it leave one if its plan is collected before its RDD") {
    def refill() = {
      val frame = spark.range(0, 1000, 1, 2).persist()
      val plan = frame.selectExpr("id + 1").queryExecution.executedPlan
      frame.unpersist(blocking = true)
      assert(plan.execute().count() == 1000)
      sc.getPersistentRDDs.values.head
    }
    val survivor = refill()
    System.gc()
    eventually(assert(!survivor.getStorageLevel.isValid && held == Held.Nothing))
  }

  test("eight threads persist, read, cancel and unpersist, and leave a quiet log and no cache", Slow) {
    val threads = Executors.newFixedThreadPool(16)
    implicit val context: ExecutionContext = ExecutionContext.fromExecutor(threads)
    val deadline = sys.env.get("FIRESTEEL_SOAK_MINUTES").fold(15.seconds)(_ => 1.minute).fromNow
    def work(user: Int): Unit = {
      val random = new Random(user)
      while (deadline.hasTimeLeft()) {
        val size = 1000L + random.nextInt(100000)
        val (frame, rdd) = (spark.range(0, size, 1, 4).selectExpr("id", "id % 7 as kind"), sc.range(0, size, 1, 8))
        val isFrame = random.nextBoolean()
        if (isFrame) frame.persist() else rdd.persist(MEMORY_ONLY_SER)
        val read = Future {
          sc.setJobGroup(s"user$user", "")
          if (isFrame) frame.groupBy("kind").count().collect().map(_.getLong(1)).sum else rdd.count()
        }
        Thread.sleep(random.nextInt(400).toLong)
        if (random.nextBoolean()) sc.cancelJobGroup(s"user$user")
        def unpersist() = if (isFrame) frame.unpersist() else rdd.unpersist()
        val isEarly = random.nextBoolean()
        if (isEarly) unpersist()
        assert(Try(Await.result(read, 2.minutes)).fold(_.toString.contains("cancel"), _ == size))
        if (!isEarly) unpersist()
      }
    }
    try Await.result(Future.traverse((1 to 8).toList)(user => Future(work(user))), 4.minutes)
    finally threads.shutdown()
    eventually(assert(sc.getPersistentRDDs.isEmpty && held == Held.Nothing))
  }

  test("a listener that throws is noticed, and so is a warning on an executor") {
    val broken = new SparkListener {
      override def onJobEnd(end: SparkListenerJobEnd): Unit = throw new IllegalStateException("broken listener")
    }
    sc.addSparkListener(broken)
    sc.parallelize(Seq(1), 1).foreach { _ =>
      BestEffort("pass a test")(throw new IllegalStateException(SparkEnv.get.executorId))
    }
    var seen = Seq.empty[String]
    eventually {
      seen ++= Warnings.take()
      assert(Seq("broken listener", "could not pass a test").forall(part => seen.exists(_.contains(part))))
    }
    sc.removeSparkListener(broken)
  }
}
