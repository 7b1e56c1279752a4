package dev.firesteel.serializer

import dev.firesteel.store.Data
import dev.firesteel.{FiresteelSerializer, SparkSuite}
import org.apache.spark.graphx.{Graph, GraphXUtils}
import org.apache.spark.mllib.clustering.KMeans
import org.apache.spark.mllib.linalg.Vectors
import org.apache.spark.mllib.recommendation.{ALS, Rating}
import org.apache.spark.scheduler.{SparkListener, SparkListenerTaskEnd}
import org.apache.spark.{SparkConf, SparkContext, SparkEnv}

/** Whole jobs on real executors give the answers that they give under Kryo. */
class JobsSoak extends SparkSuite {
  private def rounded(value: Double) = math.round(value * 1e4)

  private val jobs: Seq[(String, SparkContext => Any)] = Seq(
    "word count, with map-side combine" -> { sc =>
      Data
        .orders(sc, 2, 3000)
        .flatMap(_.lines)
        .flatMap(_.name.split(" "))
        .map(_ -> 1)
        .reduceByKey(_ + _)
        .collect()
        .toMap
    },
    "a join, through the writer with a stream for each partition" -> { sc =>
      val orders = Data.orders(sc, 2, 3000).keyBy(_.customer % 2000)
      orders.join(sc.parallelize(0L until 1000L, 2).map(id => id -> Option(id.toString)), 3).collect().toSet
    },
    "a shuffle through the writer that flushes each record" -> { sc =>
      Data.orders(sc, 2, 3000).keyBy(_.id).partitionBy(new org.apache.spark.HashPartitioner(9)).collect().toSet
    },
    "sortByKey with spills" -> { sc =>
      Data.orders(sc, 2, 6000).keyBy(-_.id).sortByKey(numPartitions = 2).collect().toSeq
    },
    "PageRank" -> { sc =>
      val edges = sc.parallelize(1L to 2000L, 2).map(n => (n % 300, n * n % 293))
      Graph
        .fromEdgeTuples(edges, 1)
        .staticPageRank(3)
        .vertices
        .mapValues(rank => math.round(rank * 1e4))
        .collect()
        .toMap
    },
    "ALS" -> { sc =>
      val ratings = sc.parallelize(0 until 2000, 2).map(n => Rating(n % 97, n % 41, (n % 5).toDouble))
      ALS
        .train(ratings, 3, 2, 0.1, 2, 7L)
        .userFeatures
        .collect()
        .toMap
        .map(user => user._1 -> user._2.map(rounded).toSeq)
    },
    "k-means" -> { sc =>
      val points = sc.parallelize(0 until 3000, 2).map(n => Vectors.dense(n % 3 * 10.0, n % 17 / 9.0)).cache()
      new KMeans()
        .setK(3)
        .setSeed(1)
        .setMaxIterations(3)
        .run(points)
        .clusterCenters
        .map(_.toArray.map(rounded).toSeq)
        .toSet
    }
  )

  private val settings = Seq(
    "spark.shuffle.sort.bypassMergeThreshold" -> "8",
    "spark.shuffle.spill.numElementsForceSpillThreshold" -> "2500",
    "spark.serializer" -> "org.apache.spark.serializer.KryoSerializer"
  )

  test("jobs give Kryo's answers, and the plugin survives registerKryoClasses") {
    val expected = withSpark("local[2]", settings: _*)(sc => jobs.map(_._2(sc)))
    val conf = new SparkConf(false).set("spark.plugins", "dev.firesteel.FiresteelPlugin")
    GraphXUtils.registerKryoClasses(conf)
    withSpark("local-cluster[2,1,1024]", settings ++ conf.getAll: _*) { sc =>
      val spilled = new java.util.concurrent.atomic.AtomicLong
      sc.addSparkListener(new SparkListener {
        override def onTaskEnd(end: SparkListenerTaskEnd): Unit = spilled.addAndGet(end.taskMetrics.diskBytesSpilled)
      })
      assert(
        sc.parallelize(1 to 2, 2).map(_ => SparkEnv.get.serializer.isInstanceOf[FiresteelSerializer]).reduce(_ && _)
      )
      for (((name, job), answer) <- jobs.zip(expected)) if (job(sc) != answer) fail(s"$name gave another answer")
      eventually(assert(spilled.get > 0))

      val adder = sc.broadcast(Holder(JavaSamples.adder(5)))
      assert(sc.parallelize(Seq(2), 1).map(adder.value.value.applyAsInt).first() == 7)
      val large = sc.parallelize(Seq(1), 1).map(_ => Array.tabulate(100 << 20)(n => (n * 31 >> 3).toByte)).first()
      assert(large.length == 100 << 20 && large.indices.forall(n => large(n) == (n * 31 >> 3).toByte))
    }
  }
}
