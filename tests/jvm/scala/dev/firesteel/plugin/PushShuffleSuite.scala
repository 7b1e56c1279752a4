package dev.firesteel.plugin

import dev.firesteel.SparkSuite
import org.apache.spark.SparkEnv
import org.apache.spark.storage.memory.firesteel.CoreInternals

/** Spark decides twice whether shuffles are pushed, before and after plugins start, and stops if the answers differ. */
class PushShuffleSuite extends SparkSuite {
  // Outside YARN, Spark allows it only in tests.
  private val pushing = Seq("spark.shuffle.push.enabled" -> "true", "spark.testing" -> "true")

  private def decisions(settings: (String, String)*) = withSpark("local[2]", pushing ++ settings: _*) { sc =>
    assert(sc.parallelize(1 to 100, 4).map(_ % 3 -> 1).reduceByKey(_ + _).values.sum() == 100)
    val scheduler = CoreInternals.field(sc.getClass, "_dagScheduler").get(sc)
    Seq[Any](
      new CoreInternals(SparkEnv.get).tracksPushedShuffles,
      CoreInternals.field(scheduler.getClass, "pushBasedShuffleEnabled").get(scheduler)
    )
  }

  test("it is on with the README's setting") {
    assert(decisions() == Seq(true, true))
  }

  test("it is off with the plugin over Java serialization, as it is without the plugin") {
    expectWarnings("Push-based shuffle is off")
    val java = "spark.serializer" -> "org.apache.spark.serializer.JavaSerializer"
    assert(decisions(java, "spark.plugins" -> "dev.firesteel.FiresteelPlugin") == Seq(false, false))
  }
}
