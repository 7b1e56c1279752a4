package dev.firesteel

import dev.firesteel.plugin.{Compatibility, FiresteelDriverPlugin, FiresteelExecutorPlugin}
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, SparkPlugin}

/** Name this class in `spark.plugins` to turn Firesteel on, whatever `spark.serializer` says. */
final class FiresteelPlugin extends SparkPlugin {
  Compatibility.check()

  override def driverPlugin(): DriverPlugin = new FiresteelDriverPlugin(new FiresteelSerializer(_))
  override def executorPlugin(): ExecutorPlugin = new FiresteelExecutorPlugin(new FiresteelSerializer(_))
}
