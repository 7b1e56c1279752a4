package dev.firesteel

import scala.util.Random

import dev.firesteel.plugin.Installation
import org.apache.spark.SparkConf
import org.scalatest.events._
import org.scalatest.funsuite.AnyFunSuite
import org.scalatest.{Args, Reporter, Suite}

/** Runs one of Spark's own suites, and prints a line for each outcome and for Firesteel's part in it. */
object UpstreamRunner {
  def main(args: Array[String]): Unit = {
    var stored = Map.empty[Installation, Long]
    val reporter = new Reporter {
      override def apply(event: Event): Unit = {
        event match {
          case passed: TestSucceeded => println(s"PASSED\t${passed.testName}")
          case failed: TestFailed => println(s"FAILED\t${failed.testName}\n${failed.message.take(1500)}")
          case _ =>
        }
        Installation.current.foreach(installation => stored += installation -> installation.blocksStored)
      }
    }
    val suite = Class.forName(args(0)).getConstructor().newInstance().asInstanceOf[Suite]
    if (args(0).endsWith("ShuffleSuite")) {
      // It ignores system properties, and some of its tests name a serializer, which the plugin overrides.
      val conf = suite.getClass.getMethod("conf").invoke(suite).asInstanceOf[SparkConf]
      conf.setAll(new SparkConf().getAll.toList).set("spark.plugins", classOf[FiresteelPlugin].getName)
    }
    suite.run(None, Args(reporter)).waitUntilCompleted()
    println(s"STORED\t${stored.values.sum}")
    sys.exit(0)
  }
}

/** The checks of Spark's `SerializerPropertiesSuite`, whose own tests name only Spark's serializers. */
class UpstreamSerializerChecks extends AnyFunSuite {
  test("relocation of serialized objects") {
    val checks = Class.forName("org.apache.spark.serializer.SerializerPropertiesSuite$").getField("MODULE$").get(null)
    def method(name: String) = checks.getClass.getDeclaredMethods.find(_.getName.endsWith(name)).get
    val generate = method("generateRandomItem")
    generate.setAccessible(true)
    val serializer = new FiresteelSerializer(new SparkConf(false))
    assert(serializer.supportsRelocationOfSerializedObjects)
    method("testSupportsRelocationOfSerializedObjects")
      .invoke(checks, serializer, (random: Random) => generate.invoke(checks, random))
  }
}
