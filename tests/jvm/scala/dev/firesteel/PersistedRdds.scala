package dev.firesteel

import scala.collection.concurrent.TrieMap

import dev.firesteel.monitor.ledger.PersistWatcher
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.memory.firesteel.DriverAccess

object PersistedRdds {

  /** Or Spark would unpersist an RDD that a test no longer refers to, whenever the collector happens to run. */
  def keep(sc: SparkContext): Unit = {
    val kept = TrieMap.empty[Int, RDD[_]]
    PersistWatcher.install(new DriverAccess(sc)) {
      case (id, Some(rdd)) => kept(id) = rdd
      case (id, None) => kept -= id
    }
  }
}
