package dev.firesteel.store

import java.nio.file.{Files, Paths}

import scala.concurrent.Await
import scala.concurrent.duration._

import dev.firesteel.plugin.Installation
import dev.firesteel.{ClusterSuite, Held}
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.RDDBlockId
import org.apache.spark.storage.StorageLevel._
import org.apache.spark.{SparkEnv, SparkException, TaskContext}

/** One failed task would fail its job here. */
class FaultsSuite
    extends ClusterSuite(
      "spark.firesteel.memory" -> "8m",
      "spark.task.maxFailures" -> "1",
      "spark.locality.wait" -> "10s",
      "spark.sql.shuffle.partitions" -> "2"
    ) {
  import Data._

  private def inflict(harm: Harm, rdd: Int) = everywhere(() => harm.toFilesOf(rdd)).sum

  /** Reads the one partition of `cached` on both executors. */
  private def digestsOnBoth(cached: RDD[_ <: AnyRef]) = {
    val partition = cached.partitions(0)
    everywhere(() => cached.iterator(partition, TaskContext.get()).map(_.hashCode.toLong).sum)
  }

  test("a damaged file is recomputed, and cached again") {
    expectWarnings("is damaged")
    val expected = digest(orders(sc, 2, 3000))
    val (cached, computed) = counted(orders(sc, 2, 3000))
    cached.persist(DISK_ONLY).count()
    for (harm <- Harm.all) withClue(harm.name) {
      val before = computed()
      assert(inflict(harm, cached.id) == 2)
      for (_ <- 1 to 2) assert(digest(cached) == expected)
      assert(computed() == before + 2)
    }
  }

  test("damage that leaves a file's size and time as they were costs one task, and no answer") {
    expectWarnings("is damaged")
    val cached = orders(sc, 1, 3000).persist(DISK_ONLY)
    val expected = digest(cached)
    assert(digest(cached) == expected && inflict(Harm.rot, cached.id) == 1)
    assert(intercept[SparkException](digest(cached)).getMessage.contains("damaged data"))
    assert(digest(cached) == expected)
  }

  test("a task that reads a damaged block twice at once recomputes it") {
    expectWarnings("is damaged")
    val cached = orders(sc, 1, 3000).persist(DISK_ONLY)
    cached.count()
    val twice = cached.mapPartitions { part =>
      Harm.delete.toFilesOf(cached.id)
      part
    }
    assert(twice.zip(cached).filter(pair => pair._1 == pair._2).count() == 3000)
  }

  test("a cached table is recomputed when a column that is read is damaged, and only then") {
    expectWarnings("is damaged")
    def table = spark.range(0, 20000, 1, 1).selectExpr("id", "xxhash64(id) as noise")
    val expected = table.selectExpr("bit_xor(noise)").head()
    val cached = table.persist(DISK_ONLY)
    cached.count()
    val rdd = sc.getPersistentRDDs.keys.head
    def written =
      everywhere(() => Harm.filesOf(rdd).map(file => Files.readAllBytes(file.toPath).toSeq.hashCode)).flatten
    val sound = written
    assert(inflict(Harm.flipAt(0.25), rdd) == 1)
    assert(cached.selectExpr("sum(id)").head().getLong(0) == 199990000L && written != sound)
    assert(cached.selectExpr("bit_xor(noise)").head() == expected && written == sound)
  }

  for (harm <- Seq(Harm.flip, Harm.cut, Harm.delete))
    test(s"a copy that is ${harm.name} is dropped when a peer reads it") {
      expectWarnings("is damaged")
      val cached = orders(sc, 1, 3000).persist(DISK_ONLY)
      val expected = cached.map(_.hashCode.toLong).fold(0L)(_ + _)
      val (rdd, partition) = (cached.id, cached.partitions(0))
      val owner = everywhere(() => Some(SparkEnv.get.executorId).filter(_ => harm.toFilesOf(rdd) == 1)).flatten.head
      val read = everywhere { () =>
        if (SparkEnv.get.executorId == owner) None
        else Some(cached.iterator(partition, TaskContext.get()).map(_.hashCode.toLong).sum)
      }
      assert(read.flatten == Seq(expected))
      val block = RDDBlockId(rdd, 0)
      eventually(assert(!SparkEnv.get.blockManager.master.getLocations(block).exists(_.executorId == owner)))
    }

  test("a good replica stands in for a damaged one") {
    expectWarnings("is damaged")
    val (cached, computed) = counted(orders(sc, 1, 3000))
    cached.persist(DISK_ONLY_2).count()
    val expected = digestsOnBoth(cached)
    val rdd = cached.id
    assert(everywhere(() => if (SparkEnv.get.executorId == "0") Harm.flip.toFilesOf(rdd) else 0).sum == 1)
    assert(digestsOnBoth(cached) == expected && computed() == 1)
  }

  test("a damaged local checkpoint fails, and says why") {
    expectWarnings("is damaged")
    val checkpoint = orders(sc, 1, 3000).persist(DISK_ONLY).localCheckpoint()
    checkpoint.count()
    inflict(Harm.flip, checkpoint.id)
    val message = intercept[SparkException](checkpoint.count()).getMessage
    assert(message.contains("is damaged") && message.contains("local checkpoint, which cannot be recomputed"))
    def remembered = everywhere(() => Installation.current.get.installStores().lostCheckpointCount).sum
    assert(remembered > 0)
    checkpoint.unpersist(blocking = true)
    eventually(assert(remembered == 0))
  }

  test("a failure of the computation is not taken for one of the disk") {
    val failing = sc.parallelize(1 to 9, 1).map(n => if (n == 5) throw new java.io.IOException("source is gone") else n)
    assert(intercept[SparkException](failing.persist(DISK_ONLY).count()).getMessage.contains("source is gone"))
    orders(sc, 2, 100).persist(DISK_ONLY).count()
    assert(held.files == 2)
  }

  test("unpersist during a job leaves no block") {
    for (level <- Seq(MEMORY_ONLY_SER_2, DISK_ONLY, MEMORY_ONLY)) {
      val cached = sc.parallelize(1 to 40, 40).map { n => Thread.sleep(40); n }.persist(level)
      val job = cached.countAsync()
      eventually(assert(sc.getRDDStorageInfo.exists(_.id == cached.id)))
      cached.unpersist(blocking = level == DISK_ONLY)
      assert(Await.result(job, 1.minute) == 40)
      val rdd = cached.id
      def blocks =
        everywhere(() => SparkEnv.get.blockManager.getMatchingBlockIds(_.asRDDId.exists(_.rddId == rdd)).size).sum
      eventually(assert(blocks == 0))
      cached.persist(level).take(1)
      assert(blocks > 0)
    }
  }

  test("killed tasks leak nothing") {
    for (level <- Seq(MEMORY_ONLY_SER, MEMORY_AND_DISK_SER, DISK_ONLY)) {
      val started = temporaryDirectory()
      val endless = noise(sc, 2, 12).mapPartitionsWithIndex { (index, part) =>
        part ++ Iterator.continually {
          new java.io.File(started, index.toString).createNewFile(); Thread.sleep(5); new Array[Byte](1)
        }
      }
      sc.setJobGroup("doomed", "", interruptOnCancel = true)
      val job = endless.persist(level).countAsync()
      sc.clearJobGroup()
      eventually(assert(started.list().length == 2))
      sc.cancelJobGroup("doomed")
      intercept[SparkException](Await.result(job, 1.minute))
      eventually(assert(held == Held.Nothing))
    }
  }

  // Last, since a disk that has failed is left alone for a while.
  test("a full disk leaves blocks uncached, with no partial file") {
    expectWarnings("cannot be written to disk")
    val caches = Seq(MEMORY_AND_DISK_SER, DISK_ONLY).map(noise(sc, 2, 10).persist(_))
    val ids = caches.map(_.id)
    everywhere(() =>
      for (n <- 0 to 1 if !Harm.pathOf(ids.head, n).exists)
        Files.createSymbolicLink(Harm.pathOf(ids.head, n).toPath, Paths.get("/dev/full"))
    )
    val expected = digest(noise(sc, 2, 10))
    for (cached <- caches; _ <- 1 to 2) assert(digest(cached) == expected)
    everywhere(() => Harm.filesOf(ids.head).filter(file => Files.isSymbolicLink(file.toPath)).foreach(_.delete()))
    assert(held == Held.Nothing)
    val checkpoint = orders(sc, 2, 100).persist(DISK_ONLY).localCheckpoint()
    for (_ <- 1 to 2) assert(checkpoint.count() == 200)
  }
}
