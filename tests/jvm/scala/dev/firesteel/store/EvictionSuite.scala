package dev.firesteel.store

import dev.firesteel.{ClusterSuite, Slow}
import org.apache.spark.SparkEnv
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel._

/** Each executor's pool holds 16 blocks of 1 MiB, and has room to build another. */
class EvictionSuite
    extends ClusterSuite(
      "spark.firesteel.memory" -> "18m",
      "spark.firesteel.quotas" -> "guests=4m",
      "spark.firesteel.disk.budget" -> "40m",
      "spark.firesteel.rddCache" -> "true",
      "spark.locality.wait" -> "10s"
    ) {
  import Data._

  private def slowed(records: RDD[Array[Byte]], millis: Long) = records.mapPartitions { part =>
    Thread.sleep(millis)
    part
  }

  private def withProperty[T](name: String, value: String)(job: => T): T = {
    sc.setLocalProperty(s"spark.firesteel.$name", value)
    try job
    finally sc.setLocalProperty(s"spark.firesteel.$name", null)
  }

  private def aheadFiles =
    everywhere(() => SparkEnv.get.blockManager.diskBlockManager.getAllFiles().count(_.getName.endsWith(".ahead"))).sum

  test("three datasets in a cycle, at 1.5 times the pool, mostly hit", Slow) {
    val caches = Seq.fill(3)(counted(slowed(noise(sc, 17, 1), 10)))
    caches.foreach(_._1.persist(MEMORY_ONLY_SER).count())
    for (_ <- 1 to 5; (cached, _) <- caches) assert(cached.count() == 17 * 64)
    val hitRate = 1 - (caches.map(_._2()).sum - 51) / (5.0 * 51)
    info(s"hit rate $hitRate")
    assert(hitRate >= 0.55)
  }

  test("a small, costly cache survives a cheap flood") {
    val (costly, computed) = counted(slowed(noise(sc, 4, 1), 700))
    costly.persist(MEMORY_ONLY_SER).count()
    for (_ <- 1 to 3) noise(sc, 40, 1).persist(MEMORY_ONLY_SER).count()
    assert(costly.count() == 256 && computed() == 4)
  }

  test("a new working set gets in") {
    val old = slowed(noise(sc, 40, 1), 10).persist(MEMORY_ONLY_SER)
    for (_ <- 1 to 2) old.count()
    val (fresh, computed) = counted(slowed(noise(sc, 16, 1), 10))
    def misses() = {
      val before = computed()
      assert(fresh.persist(MEMORY_ONLY_SER).count() == 16 * 64)
      computed() - before
    }
    // The pace varies with measured costs and with where tasks land. tests/policy.rs fixes both, and checks it.
    val passes = Iterator.continually(misses()).take(20).takeWhile(_ > 0).toVector
    info(s"misses in each pass: ${passes.mkString(", ")}")
    assert(misses() == 0)
  }

  test("a pinned cache stays, however little it is worth, and a priority gets in") {
    val (pinned, pinnedComputed) = counted(noise(sc, 8, 1))
    val (urgent, urgentComputed) = counted(noise(sc, 8, 1))
    withProperty("priority", "Pinned")(pinned.persist(MEMORY_ONLY_SER).count())
    withProperty("priority", "1")(slowed(noise(sc, 40, 1), 30).persist(MEMORY_ONLY_SER).count())
    withProperty("priority", "2")(urgent.persist(MEMORY_ONLY_SER).count())
    assert(pinned.count() + urgent.count() == 1024 && pinnedComputed() + urgentComputed() == 16)
    val refusal = intercept[Exception](withProperty("priority", "high")(pinned.count()))
    assert(refusal.getMessage.contains("spark.firesteel.priority must be a whole number, or pinned"))
  }

  test("a group stays within its quota, and takes nothing from others") {
    val (others, computed) = counted(noise(sc, 12, 1))
    others.persist(MEMORY_ONLY_SER).count()
    val before = held.charged
    withProperty("group", "guests") {
      for (millis <- Seq(0L, 50L)) assert(slowed(noise(sc, 30, 1), millis).persist(MEMORY_ONLY_SER).count() == 30 * 64)
    }
    val taken = held.charged - before
    assert(taken > (4 << 20) && taken <= (8 << 20))
    assert(others.count() == 12 * 64 && computed() == 12)
  }

  test("likely victims are written ahead, and their files become the blocks") {
    val (victims, computed) = counted(noise(sc, 36, 1))
    val expected = digest(victims.persist(MEMORY_AND_DISK_SER))
    eventually(assert(aheadFiles > 0))
    def written(suffix: String) = {
      val prefix = s"rdd_${victims.id}_"
      everywhere { () =>
        val files =
          SparkEnv.get.blockManager.diskBlockManager.getAllFiles().filter(_.getName.matches(s"$prefix\\d+$suffix"))
        files.map(file => file.getName.stripSuffix(".ahead") -> file.lastModified).toVector
      }.flatten.toSet
    }
    val ahead = written(".ahead")
    withProperty("priority", "1")(noise(sc, 40, 1).persist(MEMORY_ONLY_SER).count())
    assert(ahead.subsetOf(written("")))
    assert(digest(victims) == expected && computed() == 36)
  }

  test("the disk budget holds, and a local checkpoint passes it", Slow) {
    expectWarnings("have used up spark.firesteel.disk.budget")
    val expected = digest(noise(sc, 30, 5))
    for (level <- Seq(DISK_ONLY, MEMORY_AND_DISK_SER)) {
      val cached = noise(sc, 30, 5).persist(level)
      for (_ <- 1 to 2) assert(digest(cached) == expected)
      val onDisk = everywhere(() => Harm.filesOf(cached.id).map(_.length).sum)
      assert(onDisk.forall(bytes => bytes > (25 << 20) && bytes <= (40 << 20)))
      val checkpoint = noise(sc, 4, 5).persist(level).localCheckpoint()
      for (_ <- 1 to 2) assert(digest(checkpoint) == expected.take(4))
      Seq(cached, checkpoint).foreach(_.unpersist(blocking = true))
    }
  }

  test("cache() is native when asked to be") {
    val (cached, computed) = counted(orders(sc, 2, 2000))
    for (_ <- 1 to 2) assert(digest(cached.cache()) == digest(orders(sc, 2, 2000)))
    assert(computed() == 2 && held.usage.blocks == 2)
  }
}
