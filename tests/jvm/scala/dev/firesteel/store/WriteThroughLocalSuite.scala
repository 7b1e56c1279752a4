package dev.firesteel.store

import scala.concurrent.Await
import scala.concurrent.duration._

import dev.firesteel.SparkSuite
import org.apache.spark.storage.StorageLevel.MEMORY_ONLY_SER

/** What needs two tasks in one JVM, or other settings. */
class WriteThroughLocalSuite extends SparkSuite {
  import WriteThroughSuite._

  test("a second task waits for the block, and not for its slow reader") {
    withSpark("local[2]") { sc =>
      val (records, computations) = Data.counted(readings(sc))
      records.persist(MEMORY_ONLY_SER)
      computed.set(0)
      val slow = records
        .map { record =>
          if (computed.get < Records) Thread.sleep(50)
          record
        }
        .collectAsync()
      eventually(assert(computed.get > 0))
      assert(records.collect().toSeq == Await.result(slow, 30.seconds) && computations() == 1)
    }
  }

  test("a setting turns it off") {
    withSpark("local[1]", "spark.firesteel.writeThrough" -> "false")(sc =>
      assert(!overlaps(readings(sc).persist(MEMORY_ONLY_SER)))
    )
  }
}
