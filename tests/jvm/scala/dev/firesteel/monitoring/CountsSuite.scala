package dev.firesteel.monitoring

import dev.firesteel.store.Data._
import dev.firesteel.{ClusterSuite, Slow}
import org.apache.spark.storage.StorageLevel._
import org.apache.spark.{SparkEnv, TaskContext}

/** On real executors. Each has a pool of 24 MiB. */
class CountsSuite extends ClusterSuite with Reports {

  test("a fill is all misses, and each later read all hits, at every level") {
    for (level <- Seq(MEMORY_ONLY, MEMORY_ONLY_SER, MEMORY_AND_DISK_SER_2, DISK_ONLY, OFF_HEAP)) withClue(level) {
      val cached = orders(sc, 4, 500).persist(level).setName("orders")
      assert(reads(only) == 0L -> 0L && kindsOf("orders") == Seq("never_filled"))
      cached.take(1)
      assert(reads(only) == 0L -> 1L && kindsOf("orders") == Seq("partly_filled"))
      cached.count()
      cached.zip(cached).count()
      val row = only
      assert(reads(row) == 9L -> 4L && row.recomputes == 0 && kindsOf("orders").isEmpty)
      assert(
        row.cachedPartitions == 4 && row.partitions.contains(4) && row.callSite.get.startsWith("CountsSuite.scala:")
      )
      assert(
        (row.diskBytes > 0) == (level == DISK_ONLY) && (row.nativeBytes > 0) == (level.useMemory && !level.deserialized)
      )
      assert(fromString(row.level) == level && (row.rawBytes > row.bytes) == !level.deserialized)
      eventually(assert(row.bytes == sc.getRDDStorageInfo.map(info => info.memSize + info.diskSize).sum))
      val before = snapshot.totals
      cached.unpersist(blocking = true)
      assert(
        snapshot.caches.isEmpty && snapshot.totals.hits == before.hits && reads(snapshot.released.head) == 9L -> 4L
      )
    }
  }

  test("a query that fills a DataFrame has no hit, adaptive or not") {
    for (adaptive <- Seq(true, false)) withClue(adaptive) {
      spark.conf.set("spark.sql.adaptive.enabled", adaptive)
      val table = spark.range(0, 1000, 1, 4).selectExpr("id", "id % 7 as day").cache()
      assert(only.name == "DataFrame[id, day]" && kindsOf(only.name) == Seq("never_filled"))
      table.count()
      assert(reads(only) == 0L -> 4L && kindsOf(only.name) == Seq("never_reused"))
      table.groupBy("day").count().collect()
      table.select("id").collect()
      assert(reads(only) == 8L -> 4L && only.callSite.get.startsWith("CountsSuite.scala:") && only.nativeBytes > 0)
      table.unpersist(blocking = true)
      assert(snapshot.caches.isEmpty)
    }
    spark.conf.unset("spark.sql.adaptive.enabled")
  }

  test("a table has its name, and keeps its counts when it is refreshed") {
    spark.sql("create table sales using parquet as select id from range(0, 10, 1, 1)")
    spark.sql("cache table sales")
    spark.sql("refresh table sales")
    for (_ <- 1 to 2) spark.table("sales").count()
    assert(only.name.endsWith("sales") && only.hits == 1 && only.recomputes == 0)
  }

  test("a peer's block is a hit, and so is each read of a task that fails") {
    val cached = slow(1, 0).persist(MEMORY_ONLY_SER)
    cached.count()
    val partition = cached.partitions(0)
    val readers = sc.parallelize(1 to 6, 6).map(_ => cached.iterator(partition, TaskContext.get()).size).count()
    assert(reads(only) == readers -> 1L)
    cached.map(n => if (TaskContext.get().attemptNumber() < 2) throw new IllegalStateException else n).count()
    assert(reads(only) == (readers + 3) -> 1L)
  }

  test("a computation that fails is a miss, but its retry is no recompute") {
    slow(2, 0)
      .map(n => if (TaskContext.get().attemptNumber() == 0) throw new IllegalStateException else n)
      .cache()
      .count()
    assert(reads(only) == 0L -> 4L && only.recomputes == 0)
  }

  test("an eviction names its cause, and thrashing is found") {
    val (victim, computed) = counted(noise(sc, 8, 1))
    victim.persist(MEMORY_ONLY_SER).setName("victim").count()
    sc.setLocalProperty("spark.firesteel.priority", "1")
    val bully = noise(sc, 96, 1).persist(MEMORY_ONLY_SER).setName("bully")
    try bully.count()
    finally sc.setLocalProperty("spark.firesteel.priority", null)
    victim.count()
    val row = named("victim")
    assert(row.evictions == 8 && row.evictedBy == Map("bully" -> 8) && row.recomputes == 8 && row.misses == computed())
    assert(kindsOf("victim") == Seq("thrashing", "wrong_level") && kindsOf("bully") == Seq("partly_filled", "pressure"))
  }

  test("time saved is the computing that hits avoid") {
    val cached = slow(2, 500).persist(MEMORY_ONLY_SER)
    for (_ <- 1 to 4) cached.count()
    val row = only
    assert(row.buildSeconds >= 1 && row.savedSeconds > 2 && row.savedSeconds <= 3 * row.buildSeconds)
  }

  test("the blocks of a lost executor are recomputes", Slow) {
    val (cached, computed) = counted(slow(6, 100))
    cached.persist(MEMORY_ONLY_SER).count()
    val owners = cached.map(_ => SparkEnv.get.executorId).collect()
    val lost = owners.count(_ == owners.head)
    everywhere { () =>
      if (SparkEnv.get.executorId == owners.head)
        new Thread({ () => Thread.sleep(500); Runtime.getRuntime.halt(1) }).start()
    }
    eventually(assert(only.cachedPartitions == 6 - lost))
    cached.count()
    assert(reads(only) == (12L - lost) -> (6L + lost) && only.recomputes == lost && only.misses == computed())
    eventually(assert(snapshot.executors.size == 2))
  }
}
