package dev.firesteel.monitor.ledger

import java.lang.reflect.{InvocationHandler, Proxy}
import java.util.concurrent.ConcurrentMap

import org.apache.spark.rdd.RDD
import org.apache.spark.storage.memory.firesteel.DriverAccess

/** Spark posts no event for `persist`, so this watches its map of persisted RDDs. */
private[firesteel] object PersistWatcher {
  private val Changes = Set("put", "remove", "compute")

  /** Calls `changed` on the thread that persists or unpersists an RDD. */
  def install(driver: DriverAccess)(changed: (Int, Option[RDD[_]]) => Unit): Unit = driver.wrapPersisted { rdds =>
    val watcher: InvocationHandler = { (_, method, arguments) =>
      val result = method.invoke(rdds, Option(arguments).getOrElse(Array.empty[AnyRef]): _*)
      if (Changes(method.getName)) changed(Int.unbox(arguments(0)), Option[RDD[_]](rdds.get(arguments(0))))
      result
    }
    Proxy.newProxyInstance(getClass.getClassLoader, Array(classOf[ConcurrentMap[_, _]]), watcher)
  }
}
