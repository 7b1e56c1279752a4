package dev.firesteel.sql

import dev.firesteel.plugin.DriverServices
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.storage.StorageLevel

/** Automatic caches in a small pool, beside a user's. */
class AutomaticRoomSoak extends AutomaticRig("spark.firesteel.memory" -> "16m") {
  import Answers._

  /** Of eight bytes a row, which do not shrink. */
  private def noise(session: SparkSession, rows: Long, seed: Int) =
    session.range(0, rows, 1, 8).selectExpr(s"xxhash64(string(id), $seed) as noise")

  private def isKept(frame: DataFrame) = (2 to 3).map { n =>
    val query = frame.groupBy(col("noise") % n).count()
    query.collect()
    readsAutomatic(query)
  }.last

  private def own = DriverServices.of(sc).report().caches.filter(_.kind == "dataframe")

  test("it never evicts a user's blocks, and gives way to them") {
    val session = spark.newSession()
    session.conf.set(Key, true)
    session.conf.set("spark.firesteel.priority", 5)
    def repeated(rows: Long, seed: Int) = noise(session, rows, seed).selectExpr("xxhash64(string(noise)) as noise")

    val first = noise(spark, 2000000, 1).persist(StorageLevel.MEMORY_ONLY)
    first.count()
    val held = own.map(_.cachedPartitions)
    val large = repeated(3500000, 2)
    assert(!isKept(large) && automatic.isEmpty && own.map(_.cachedPartitions) == held && own.forall(_.evictions == 0))
    assert(large.groupBy().count().queryExecution.simpleString.contains("since it does not fit"))
    first.unpersist(blocking = true)

    assert(isKept(repeated(2000000, 3)))
    noise(spark, 2400000, 4).persist(StorageLevel.MEMORY_ONLY).count()
    assert(automatic.map(_.evictions).sum > 0)
  }
}
