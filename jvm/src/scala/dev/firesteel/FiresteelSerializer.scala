package dev.firesteel

import dev.firesteel.plugin.{Compatibility, DriverSetup, Installation, StockMode}
import dev.firesteel.serializer.{SerializerContext, SerializerSettings}
import org.apache.spark.SparkConf
import org.apache.spark.serializer.{Serializer, SerializerInstance}

/** Name this class in `spark.serializer` to turn Firesteel on.
  *
  * `new FiresteelSerializer(conf)` gives a plain serializer, and installs nothing.
  */
@SerialVersionUID(1L)
final class FiresteelSerializer private (isDriver: Boolean, conf: SparkConf)
    extends Serializer
    with java.io.Serializable {
  Compatibility.check()

  // One of these two is null.
  private[this] val stock = if (isDriver && StockMode.cause(conf).nonEmpty) StockMode.serializer(conf) else null
  private[this] val settings = if (stock == null) SerializerSettings(conf) else null

  if (isDriver) DriverSetup.prepare(conf)

  def this(conf: SparkConf) = this(false, conf)

  /** The constructor that Spark calls, with its live configuration. */
  def this(conf: SparkConf, isDriver: Boolean) = this(isDriver, conf)

  override def newInstance(): SerializerInstance =
    if (stock != null) defaultClassLoader.fold(stock)(stock.setDefaultClassLoader).newInstance()
    else
      settings.newInstance(
        defaultClassLoader,
        Installation.current.fold(SerializerContext.Standalone)(_.serializerContext)
      )

  override def supportsRelocationOfSerializedObjects: Boolean = stock == null
}
