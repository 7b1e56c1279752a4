package dev.firesteel.bench

import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel

final case class Point(id: Long, mode: String, values: Array[Double])

/** Clusters TPC-H's line items, from parsing their text to the last centres. Argument: the storage level. */
object KMeansBench {
  private val Copies = 12
  private val Clusters = 4
  private val Iterations = 20

  def main(args: Array[String]): Unit = {
    val spark = new SparkContext(Measure.conf)
    val path = s"${sys.env("TPCH_DIR")}/lineitem.tbl"
    val points = spark.textFile(Seq.fill(Copies)(path).mkString(",")).map(line => pointOf(LineItem.parse(line)))
    var centres = points.take(Clusters).map(_.values)
    val gcBefore = Measure.gcSeconds
    points.persist(StorageLevel.fromString(args(0)))
    val seconds = Measure.seconds(for (_ <- 1 to Iterations) centres = improve(points, centres))
    Measure.report("seconds" -> seconds, "gc" -> (Measure.gcSeconds - gcBefore), "answers" -> centres)
    spark.stop()
  }

  private def pointOf(item: LineItem): Point = {
    val days = Seq(item.committed, item.received).map(day => (day - item.shipped).toDouble)
    Point(item.order, item.mode, Array(item.quantity, item.price, item.discount, item.tax, days(0), days(1)))
  }

  private def improve(points: RDD[Point], centres: Array[Array[Double]]): Array[Array[Double]] = {
    val size = centres.head.length
    // Each cluster's sums, then its count. They are added in the order of the partitions, so that answers compare.
    val parts = points.mapPartitions { part =>
      val sums = Array.ofDim[Double](centres.length, size + 1)
      part.foreach(point => add(point.values, sums(nearest(point.values, centres))))
      Iterator(sums)
    }
    val totals = parts.collect().transpose.map(_.transpose.map(_.sum))
    totals.map(total => total.init.map(_ / total.last))
  }

  private def add(values: Array[Double], sums: Array[Double]): Unit = {
    for (index <- values.indices) sums(index) += values(index)
    sums(values.length) += 1
  }

  private def nearest(values: Array[Double], centres: Array[Array[Double]]): Int = {
    var best = 0
    var least = Double.MaxValue
    var centre = 0
    while (centre < centres.length) {
      val found = distance(values, centres(centre))
      if (found < least) {
        least = found
        best = centre
      }
      centre += 1
    }
    best
  }

  private def distance(one: Array[Double], other: Array[Double]): Double = {
    var sum = 0.0
    var index = 0
    while (index < one.length) {
      sum += (one(index) - other(index)) * (one(index) - other(index))
      index += 1
    }
    sum
  }
}
