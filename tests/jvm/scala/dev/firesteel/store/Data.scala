package dev.firesteel.store

import scala.util.Random

import dev.firesteel.bench.{Generator, Order}
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD

object Data {
  def orders(sc: SparkContext, partitions: Int, each: Int): RDD[Order] =
    sc.parallelize(1 to partitions, partitions).flatMap { seed =>
      val generator = new Generator(seed.toLong)
      Iterator.fill(each)(generator.order())
    }

  /** Incompressible partitions of the given size. */
  def noise(sc: SparkContext, partitions: Int, mebibytes: Int): RDD[Array[Byte]] =
    sc.parallelize(1 to partitions, partitions).flatMap { seed =>
      val random = new Random(seed)
      Iterator.fill(mebibytes * 64) {
        val bytes = new Array[Byte](16 << 10)
        random.nextBytes(bytes)
        bytes
      }
    }

  /** Depends on every record and on their order. */
  def digest(records: RDD[_]): Seq[Int] = records
    .asInstanceOf[RDD[Any]]
    .mapPartitions { part =>
      val hashes = part.map {
        case bytes: Array[Byte] => java.util.Arrays.hashCode(bytes)
        case other => other.hashCode
      }
      Iterator(hashes.foldLeft(1)(_ * 31 + _))
    }
    .collect()
    .toSeq

  /** The same records, and a count of the partitions computed so far. */
  def counted[T: scala.reflect.ClassTag](records: RDD[T]): (RDD[T], () => Long) = {
    val computed = records.sparkContext.longAccumulator
    val watched = records.mapPartitions { part =>
      computed.add(1)
      part
    }
    (watched, () => computed.sum)
  }

}
