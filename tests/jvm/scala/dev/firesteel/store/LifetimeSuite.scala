package dev.firesteel.store

import java.io.IOException
import java.nio.file.{Files, Paths}

import dev.firesteel.bench.Measure
import dev.firesteel.plugin.Installation
import dev.firesteel.{Held, Slow, SparkSuite}
import org.apache.spark.sql.{Encoders, SparkSession}
import org.apache.spark.storage.RDDBlockId
import org.apache.spark.storage.StorageLevel._
import org.apache.spark.{SparkEnv, SparkException}

/** In local mode, where a test can look into the executor's process. */
class LifetimeSuite extends SparkSuite {
  import Data._

  private def proc(name: String) = new String(Files.readAllBytes(Paths.get("/proc/self", name)))

  private def residentMiB = "RssAnon:\\s+(\\d+)".r.findFirstMatchIn(proc("status")).get.group(1).toLong / 1024

  test("stopping a context frees its memory, mappings and files")(fillAndStop(rounds = 3))

  test("twenty contexts in a row each free everything", Slow)(fillAndStop(rounds = 20))

  private def fillAndStop(rounds: Int): Unit = {
    val directory = temporaryDirectory()
    for (round <- 0 until rounds) {
      val installation =
        withSpark("local[2]", "spark.local.dir" -> directory.getPath, "spark.firesteel.memory" -> "40m") { sc =>
          val cached = noise(sc, 8, 8).persist(OFF_HEAP)
          assert(cached.count() == 4096)
          if (round % 3 == 1) cached.mapPartitions(_.take(1)).count()
          if (round % 3 == 2)
            intercept[SparkException](cached.foreachPartition(part => require(part.drop(200).isEmpty)))
          assert(Held.here.usage.blocks > 0 && Held.here.files > 0)
          Installation.current.get
        }
      assert(installation.usage == Held.Nothing.usage)
      assert(!proc("maps").contains("/rdd_"))
      assert(Files.walk(directory.toPath).noneMatch(_.getFileName.toString.startsWith("rdd_")))
    }
  }

  test("a task keeps nothing of the blocks that it has finished with", Slow) {
    withSpark("local[1]", "spark.sql.adaptive.enabled" -> "false") { sc =>
      val wide = SparkSession.builder().getOrCreate().range(0, 400, 1, 100).selectExpr("repeat(string(id), 30000) text")
      val records = sc.range(0, 400, 1, 100).map(Array.fill(10000)(_)).persist(MEMORY_ONLY_SER)
      val objects = sc.range(0, 100, 1, 100).flatMap(Array.fill(20000)(_).iterator.take(4).map(_ + 1)).cache()
      val rows = wide.cache().select("*").queryExecution.toRdd
      val groups = wide.distinct().queryExecution.executedPlan.find(_.nodeName == "NativeAggregate").get.execute()
      for (rdd <- Seq(records, objects, rows, groups); _ <- Seq("filling", "reading")) {
        val growth = rdd.map(_ => 0).coalesce(1).mapPartitions { all =>
          all.next()
          val before = Measure.liveHeap
          all.foreach(_ => ())
          Iterator(Measure.liveHeap - before)
        }
        assert(growth.first() < (3 << 20))
      }
    }
  }

  test("a block keeps nothing of the task that built it", Slow) {
    withSpark("local[1]") { sc =>
      val spark = SparkSession.builder().getOrCreate()
      val ballast = new Array[Byte](1 << 20)
      val numbers = sc.range(0, 30, 1, 30).map(_ + ballast.length)
      val rdds = scala.collection.mutable.Buffer.empty[AnyRef]
      def fill() = {
        for (level <- Seq(MEMORY_ONLY_SER, DISK_ONLY)) {
          val cached = numbers.map(identity).persist(level)
          cached.count()
          rdds += cached
        }
        spark.createDataset(numbers.map(Long.box))(Encoders.LONG).cache().count()
      }
      fill()
      val before = Measure.liveHeap
      fill()
      assert(Measure.liveHeap - before < (15 << 20))
      assert(Held.here.usage.blocks == 120 && rdds.size == 4)
    }
  }

  test("a block may pass 2 GiB, holds no heap, and goes back to the OS on unpersist or stop", Slow) {
    val whenStopped = withSpark("local[1]", "spark.firesteel.memory" -> "3g") { sc =>
      val chunk = noise(sc, 1, 1).collect()
      val large = sc.parallelize(Seq(1), 1).flatMap(_ => Iterator.fill(2200)(chunk.iterator).flatten)
      val expected = digest(large)
      val heap = Measure.liveHeap
      assert(digest(large.persist(OFF_HEAP)) == expected)
      assert(Held.here.usage.blocks == 1 && Held.here.usage.memoryBytes > Int.MaxValue)
      assert(Measure.liveHeap - heap < 10e6)
      val whenFull = residentMiB
      large.unpersist(blocking = true)
      assert(whenFull - residentMiB > 2000)
      large.persist(OFF_HEAP).count()
      residentMiB
    }
    assert(whenStopped - residentMiB > 2000)
  }

  test("a reader outlives unpersist with the right data, and outlives stop with an error") {
    val reader = withSpark("local[1]") { sc =>
      val cached = sc.parallelize(Seq(1), 1).flatMap(_ => 0 until 1000000).persist(OFF_HEAP)
      cached.count()
      val (id, env) = (RDDBlockId(cached.id, 0), SparkEnv.get)
      def open() = {
        val bytes = env.blockManager.getLocalBytes(id).get.toInputStream()
        env.blockManager.releaseLock(id, None)
        env.serializerManager.dataDeserializeStream[Int](id, bytes)(scala.reflect.ClassTag.Int)
      }
      val (first, second) = (open(), open())
      cached.unpersist(blocking = true)
      assert(first.sameElements(Iterator.range(0, 1000000)))
      second
    }
    assert(intercept[IOException](reader.size).getMessage.contains("Firesteel"))
  }

  test("without a pool, blocks keep our format on the heap") {
    withSpark("local[2]", "spark.firesteel.memory" -> "0") { sc =>
      val cached = sc.parallelize(1 to 1000000, 2).persist(MEMORY_ONLY_SER)
      for (_ <- 1 to 2) assert(cached.sum() == 500000500000.0)
      assert(Held.here == Held.Nothing)
      assert(Measure.cachedBytes(sc) < 20000)
    }
  }

  test("execution takes back memory that it shares with the cache, even from a pin") {
    withSpark("local[1]", "spark.memory.offHeap.enabled" -> "true", "spark.memory.offHeap.size" -> "64m") { sc =>
      val (cached, computed) = counted(noise(sc, 12, 5))
      sc.setLocalProperty("spark.firesteel.priority", "pinned")
      val expected = digest(cached.persist(OFF_HEAP))
      assert(Held.here.usage.blocks == 12)
      val sorted = org.apache.spark.sql.SparkSession.active
        .range(0, 2000000, 1, 1)
        .selectExpr("-id as n")
        .sortWithinPartitions("n")
      assert(sorted.head().getLong(0) == -1999999)
      assert(Held.here.usage.blocks < 12)
      assert(digest(cached) == expected && computed() == 12)
    }
  }

  test("a damaged file is recomputed in plain local mode, and one cut under its reader is only an error") {
    expectWarnings("is damaged")
    withSpark("local[1]") { sc =>
      val cached = noise(sc, 1, 4).persist(DISK_ONLY)
      val (expected, rdd) = (digest(cached), cached.id)
      for (harm <- Harm.all) assert(harm.toFilesOf(rdd) == 1 && digest(cached) == expected)
      val undermined = cached.mapPartitions { part =>
        Harm.cut.toFilesOf(rdd)
        part
      }
      assert(intercept[SparkException](undermined.count()).getMessage.contains("Firesteel: damaged data"))
      assert(digest(cached) == expected)
    }
  }

  test("eviction=lru gives Spark's order") {
    withSpark("local[1]", "spark.firesteel.eviction" -> "lru", "spark.firesteel.memory" -> "9m") { sc =>
      val caches = Seq.fill(3)(counted(noise(sc, 4, 1)))
      for (_ <- 1 to 3; (cached, _) <- caches) cached.persist(MEMORY_ONLY_SER).count()
      assert(caches.map(_._2()) == Seq(12, 12, 12))
    }
  }

  test("the plugin alone gives a pool, and encrypted files are read") {
    val settings = Seq(
      "spark.serializer" -> "org.apache.spark.serializer.KryoSerializer",
      "spark.plugins" -> "dev.firesteel.FiresteelPlugin",
      "spark.io.encryption.enabled" -> "true",
      "spark.firesteel.memory" -> "8m"
    )
    withSpark("local[2]", settings: _*) { sc =>
      val cached = noise(sc, 6, 3).persist(MEMORY_AND_DISK_SER)
      for (_ <- 1 to 2) assert(digest(cached) == digest(noise(sc, 6, 3)))
      assert(Held.here.usage.blocks > 0 && Held.here.files > 0)
    }
  }
}
