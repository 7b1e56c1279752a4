package dev.firesteel.store

import dev.firesteel.bench.Order
import dev.firesteel.{ClusterSuite, Executors, Held}
import org.apache.spark.storage.StorageLevel._
import org.apache.spark.storage.{RDDBlockId, StorageLevel}
import org.apache.spark.{SparkEnv, SparkException}

class LevelsSuite extends ClusterSuite {
  import Data._

  private val PoolBytes = 24L << 20

  private def info(id: Int) = sc.getRDDStorageInfo.find(_.id == id).get

  for (name <- "MEMORY_ONLY_SER MEMORY_AND_DISK_SER OFF_HEAP MEMORY_ONLY_SER_2 MEMORY_AND_DISK_SER_2".split(" ")) {
    test(s"$name keeps its bytes in native memory") {
      val level = StorageLevel.fromString(name)
      val expected = digest(orders(sc, 4, 20000))
      val (cached, computed) = counted(orders(sc, 4, 20000))
      cached.persist(level)
      for (_ <- 1 to 2) assert(digest(cached) == expected)
      assert(computed() == 4)
      val now = held
      assert(now.usage.blocks == 4 * level.replication && now.files == 0)
      assert(now.charged == now.usage.memoryBytes)
      eventually {
        assert(info(cached.id).numCachedPartitions == 4 && info(cached.id).diskSize == 0)
        val rounding = now.usage.memoryBytes - info(cached.id).memSize
        assert(rounding >= 0 && rounding < now.usage.blocks * 65536)
      }
    }
  }

  for (name <- Seq("DISK_ONLY", "DISK_ONLY_2")) test(s"$name is read through a mapping") {
    val cached = orders(sc, 2, 20000).persist(StorageLevel.fromString(name))
    assert(digest(cached) == digest(orders(sc, 2, 20000)))
    assert(cached.mapPartitions(_ => Iterator(Held.here.usage.mappings)).collect().toSeq == Seq(1, 1))
    assert(held.files == 2 * cached.getStorageLevel.replication)
  }

  for (name <- Seq("MEMORY_ONLY", "MEMORY_AND_DISK_2")) test(s"$name still keeps objects") {
    val cached = orders(sc, 2, 2000).persist(StorageLevel.fromString(name))
    assert(digest(cached) == digest(orders(sc, 2, 2000)))
    assert(held == Held.Nothing)
  }

  test("strings, primitives and byte arrays take our format, where Spark would pick Kryo") {
    val numbers = sc.parallelize(1 to 200000, 2)
    val kinds =
      Seq(numbers.map(_ + 1), numbers.map(n => s"item ${n % 5}"), numbers.map(n => Array.fill(9)((n % 3).toByte)))
    for (records <- kinds) {
      val expected = digest(records)
      assert(digest(records.persist(MEMORY_ONLY_SER)) == expected)
      eventually(assert(info(records.id).numCachedPartitions == 2 && info(records.id).memSize < 200000 / 2))
    }
    assert(held.usage.blocks == kinds.size * 2)
  }

  for (level <- Seq(OFF_HEAP, DISK_ONLY)) test(s"numbers that do not shrink come back from ${level.description}") {
    val vectors = sc.parallelize(1 to 20000, 2).map { id =>
      val random = new scala.util.Random(id)
      (random.nextDouble(), Array.fill(id % 70)(random.nextFloat() - 0.5f))
    }
    val hashed = vectors.map { case (label, values) => label -> java.util.Arrays.hashCode(values) }
    val expected = digest(hashed)
    vectors.persist(level)
    for (_ <- 1 to 2) assert(digest(hashed) == expected)
    assert(held.usage.blocks + held.files == 2)
  }

  test("empty partitions and nulls are cached") {
    val cached = sc.parallelize(Seq("a", null), 5).persist(OFF_HEAP)
    for (_ <- 1 to 2) assert(cached.collect().toSeq == Seq("a", null))
    assert(held.usage.blocks == 5)
  }

  for (level <- Seq(MEMORY_ONLY_SER, DISK_ONLY)) test(s"a peer reads a block at ${level.description}") {
    val cached = orders(sc, 1, 50000).persist(level)
    val expected = cached.map(_.hashCode.toLong).fold(0L)(_ + _)
    val block = RDDBlockId(cached.id, 0)
    val sums = Executors.each(sc, 2) { () =>
      SparkEnv.get.blockManager.get[Order](block).get.data.map(_.hashCode.toLong).sum
    }
    assert(sums == Seq(expected, expected))
  }

  test("a block too large for the pool is recomputed at MEMORY_ONLY_SER") {
    val (cached, computed) = counted(noise(sc, 1, 40))
    cached.persist(MEMORY_ONLY_SER)
    for (_ <- 1 to 2) assert(digest(cached) == digest(noise(sc, 1, 40)))
    assert(computed() == 2 && held == Held.Nothing)
  }

  test("a block too large for the pool goes to disk at MEMORY_AND_DISK_SER") {
    val (cached, computed) = counted(noise(sc, 1, 40))
    cached.persist(MEMORY_AND_DISK_SER)
    for (_ <- 1 to 2) assert(digest(cached) == digest(noise(sc, 1, 40)))
    assert(computed() == 1 && held == Held.Nothing.copy(files = 1))
    eventually(assert(info(cached.id).diskSize >= (40 << 20) && info(cached.id).diskSize < (40 << 20) * 1.02))
  }

  test("evicted blocks go to disk, and the pool is never exceeded") {
    val expected = digest(noise(sc, 12, 3))
    val caches = Seq.fill(3)(counted(noise(sc, 12, 3)))
    for (_ <- 1 to 2; (cached, _) <- caches) {
      assert(digest(cached.persist(MEMORY_AND_DISK_SER)) == expected)
      assert(Executors.each(sc, 2)(() => Held.here.usage.memoryBytes).max <= PoolBytes)
    }
    assert(caches.map(_._2()) == Seq(12, 12, 12))
    val now = held
    assert(now.files > 0 && now.usage.blocks > 0 && now.usage.blocks + now.files >= 36)
  }

  test("half-read blocks and failed tasks leave no lease") {
    for (level <- Seq(MEMORY_ONLY_SER, MEMORY_AND_DISK_SER, DISK_ONLY); mebibytes <- Seq(2, 30)) {
      val cached = noise(sc, 1, mebibytes).persist(level)
      assert(cached.map(_.length).first() == 16384)
      val failing =
        cached.zipWithIndex().map { case (bytes, n) => if (n == mebibytes * 60) sys.error("boom") else bytes }
      assert(intercept[SparkException](failing.persist(level).count()).getMessage.contains("boom"))
      val now = held
      assert(now.usage.handles == now.usage.blocks && now.usage.mappings == 0)
      cached.unpersist(blocking = true)
    }
  }

  test("shuffles, broadcasts, task results and checkpoints work") {
    val local = orders(sc, 3, 500).collect().toSeq
    val shared = sc.broadcast(local.map(order => order.id -> order).toMap)
    assert(orders(sc, 3, 500).filter(order => shared.value(order.id) == order).count() == 1500)
    for (partitions <- Seq(3, 210)) {
      assert(orders(sc, 3, 500).sortBy(_.id, numPartitions = partitions).collect().toSeq == local.sortBy(_.id))
    }
    sc.setCheckpointDir(temporaryDirectory().getPath)
    val (reliable, fast) = (orders(sc, 3, 500), orders(sc, 3, 500).persist(OFF_HEAP).localCheckpoint())
    reliable.checkpoint()
    for (records <- Seq(reliable, fast)) {
      records.count()
      assert(records.isCheckpointed && records.collect().toSeq == local)
    }
  }
}
