package dev.firesteel.store

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.Files
import java.util.Collections

import dev.firesteel.{Executors, Held, SparkSuite}
import org.apache.spark.network.TransportContext
import org.apache.spark.network.shuffle.ExternalBlockHandler
import org.apache.spark.network.util.{MapConfigProvider, TransportConf}
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.RDDBlockId
import org.apache.spark.storage.StorageLevel._
import org.apache.spark.{SparkContext, SparkEnv}

/** Executors that come and go. Each test needs a cluster of its own. */
class ClustersSoak extends SparkSuite {
  import Data._

  private def withCluster(settings: (String, String)*)(body: SparkContext => Unit): Unit =
    withSpark("local-cluster[2,1,1024]", ("spark.firesteel.memory" -> "24m") +: settings: _*) { sc =>
      eventually(assert(executors(sc) == 2))
      body(sc)
    }

  private def executors(sc: SparkContext) = sc.statusTracker.getExecutorInfos.length - 1

  private def owners(cached: RDD[_]) = cached.partitions.toSeq.flatMap { partition =>
    SparkEnv.get.blockManager.master.getLocations(RDDBlockId(cached.id, partition.index))
  }

  test("replicas outlive a killed executor") {
    withCluster() { sc =>
      val caches = Seq(MEMORY_ONLY_SER_2, DISK_ONLY_2).map(_ -> counted(orders(sc, 4, 5000)))
      val expected = caches.map { case (level, (cached, _)) => digest(cached.persist(level)) }
      val process = Executors.each(sc, 2)(() =>
        SparkEnv.get.executorId -> Files.readSymbolicLink(new java.io.File("/proc/self").toPath).toString
      )
      assert(new ProcessBuilder("sh", "-c", s"kill -9 ${process.toMap.apply("0")}").start().waitFor() == 0)
      eventually(assert(!owners(caches.head._2._1).exists(_.executorId == "0")))
      assert(caches.map(cache => digest(cache._2._1)) == expected && caches.forall(_._2._2() == 4))
    }
  }

  test("decommissioning moves blocks, and dynamic allocation keeps working") {
    val moving = Seq("decommission", "storage.decommission", "storage.decommission.rddBlocks", "dynamicAllocation")
    val sizes = Seq(
      "initialExecutors" -> "2",
      "minExecutors" -> "1",
      "cachedExecutorIdleTimeout" -> "10s",
      "executorIdleTimeout" -> "10s"
    )
    val settings = moving.map(name => s"spark.$name.enabled" -> "true") ++
      sizes.map { case (key, value) =>
        s"spark.dynamicAllocation.$key" -> value
      } :+
      ("spark.storage.decommission.replicationReattemptInterval" -> "500ms")
    withCluster(settings: _*) { sc =>
      val caches = Seq(MEMORY_ONLY_SER, DISK_ONLY).map(_ -> counted(orders(sc, 8, 5000)))
      val expected = caches.map { case (level, (cached, _)) => digest(cached.persist(level)) }
      def holders = caches.flatMap(cache => owners(cache._2._1)).map(_.executorId)
      assert(holders.distinct.size == 2)
      eventually(assert(executors(sc) == 1 && holders.distinct.size == 1 && holders.size == 16))
      assert(caches.map(cache => digest(cache._2._1)) == expected && caches.forall(_._2._2() == 8))
      assert(Executors.each(sc, 1)(() => Held.here).map(held => held.usage.blocks -> held.files) == Seq(8L -> 8))
    }
  }

  test("the shuffle service serves a departed executor's blocks, and a damaged one is recomputed") {
    expectWarnings("is damaged")
    val transport = new TransportConf(
      "shuffle",
      new MapConfigProvider(Collections.singletonMap("spark.shuffle.service.fetch.rdd.enabled", "true"))
    )
    val context = new TransportContext(transport, new ExternalBlockHandler(transport, null))
    val service = context.createServer("127.0.0.1", 0, Collections.emptyList())
    val settings = Seq("enabled" -> "true", "fetch.rdd.enabled" -> "true", "port" -> service.getPort.toString)
    val kept =
      Seq("spark.shuffle.readHostLocalDisk" -> "false", "spark.storage.cleanupFilesAfterExecutorExit" -> "false")
    try
      withCluster(settings.map { case (key, value) => s"spark.shuffle.service.$key" -> value } ++ kept: _*) { sc =>
        val (cached, computed) = counted(orders(sc, 8, 5000))
        val (expected, rdd) = (digest(cached.persist(DISK_ONLY)), cached.id)
        val files = Executors.each(sc, 2)(() => SparkEnv.get.executorId -> Harm.filesOf(rdd)).toMap.apply("0")
        assert(files.nonEmpty && sc.killExecutor("0"))
        eventually(assert(owners(cached).filter(_.executorId == "0").forall(_.port == service.getPort)))
        assert(digest(cached) == expected && computed() == 8)
        Harm.flip.inflict(files.head)
        assert(digest(cached) == expected && computed() == 9)
      }
    finally {
      service.close()
      context.close()
    }
  }

  test("with encryption no file holds plain text, and damage is still a miss") {
    expectWarnings("is damaged")
    withCluster(
      "spark.io.encryption.enabled" -> "true",
      "spark.firesteel.compression" -> "none",
      "spark.task.maxFailures" -> "1"
    ) { sc =>
      val caches = Seq.fill(2)(sc.parallelize(1 to 1600000, 16).map(n => s"a secret of number $n"))
      val expected = digest(caches.head)
      for ((cached, priority) <- caches.zipWithIndex) {
        sc.setLocalProperty("spark.firesteel.priority", priority.toString)
        assert(digest(cached.persist(MEMORY_AND_DISK_SER)) == expected)
      }
      val plain = Executors.each(sc, 2) { () =>
        val files = SparkEnv.get.blockManager.diskBlockManager.getAllFiles()
        files.map(file => new String(Files.readAllBytes(file.toPath), ISO_8859_1).contains("secret")).toVector
      }
      assert(plain.flatten.nonEmpty && !plain.flatten.contains(true))
      val rdd = caches.head.id
      for (harm <- Seq(Harm.flip, Harm.cut, Harm.delete)) {
        assert(Executors.each(sc, 2)(() => harm.toFilesOf(rdd)).sum > 0)
        assert(digest(caches.head) == expected)
      }
    }
  }
}
