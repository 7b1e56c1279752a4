package dev.firesteel.serializer

import scala.util.Try

import dev.firesteel.{ClusterSuite, SharedCluster, Slow}
import org.apache.spark.serializer.{JavaSerializer, KryoSerializer}
import org.apache.spark.storage.StorageLevel.MEMORY_AND_DISK_SER
import org.apache.spark.{HashPartitioner, SparkConf}

/** Each awkward object, through each of the ways in which Spark moves one between JVMs. */
class AwkwardSuite extends ClusterSuite {
  import AwkwardObjects.{all, verdicts}

  private def objects = sc.parallelize(all.indices, 2).map(index => index -> all(index).make())

  private def allRight(seen: Iterable[(String, Boolean)]) = {
    assert(seen.collect { case (name, false) => name }.isEmpty)
    assert(seen.map(_._1).toSet == all.map(_.name).toSet)
  }

  test("a stock serializer is right on each, but for a few that only Firesteel carries", Slow) {
    val conf = new SparkConf(false).setAll(AwkwardObjects.Settings)
    val stock = Seq(new JavaSerializer(conf), new KryoSerializer(conf))
    def isCarried(awkward: AwkwardObjects.Case) = stock.exists { serializer =>
      val instance = serializer.newInstance()
      try Try(awkward.isRight(instance.deserialize[AnyRef](instance.serialize(awkward.make())))).getOrElse(false)
      catch { case _: StackOverflowError => false }
    }
    val neither = Seq(
      "the keys of a JDK map, seen from Scala",
      "an immutable list inside Kryo",
      "hooks inside Kryo",
      "a constructor that adds an item",
      "a set of friends who know each other",
      "a default that does not fit its type", // Kryo carries it only under some releases of Avro.
      "more hooks than a task has stack for"
    )
    assert(all.filterNot(isCarried).map(_.name).diff(neither).isEmpty)
  }

  test("in a persisted block") {
    val cached = objects.persist(MEMORY_AND_DISK_SER)
    for (_ <- 1 to 2) allRight(cached.mapPartitions(verdicts(_).iterator).collect())
    assert(held.usage.blocks == 2)
  }

  test("in a shuffle, through each writer") {
    for (partitions <- Seq(2, SharedCluster.BypassThreshold + 1))
      allRight(objects.partitionBy(new HashPartitioner(partitions)).mapPartitions(verdicts(_).iterator).collect())
  }

  test("in a broadcast, and in a task's result") {
    val broadcasts = all.indices.map(index => index -> sc.broadcast(all(index).make()))
    allRight(everywhere(() => verdicts(broadcasts.iterator.map(sent => sent._1 -> sent._2.value))).flatten)
    allRight(
      verdicts(sc.parallelize(all.indices, all.size).map(index => index -> all(index).make()).collect().iterator)
    )
  }

  test("a partition's own iterator as a sequence, and random numbers that are read twice") {
    val whole = sc.parallelize(1 to 300, 1).mapPartitions(items => Iterator(Lazily.stream(items)))
    assert(whole.collect().toSeq == Seq(1 to 300))
    assert(whole.persist(MEMORY_AND_DISK_SER).map(_.sum).first() == 45150)
    val random = sc.parallelize(1 to 1, 1).map(_ => Lazily.stream(Iterator.fill(3)(math.random())))
    random.persist(MEMORY_AND_DISK_SER)
    assert(random.map(_.toList).first() == random.map(_.toList).first())
  }

  test("the hooks of deep objects find their task") {
    val chains = sc.parallelize(Seq(300, 20000), 1).map(Awkward.Link.chain).persist(MEMORY_AND_DISK_SER)
    assert(
      chains.map(Iterator.iterate(_)(_.next).takeWhile(_ != null).count(_.sawTask)).collect().toSeq == Seq(300, 20000)
    )
  }
}
