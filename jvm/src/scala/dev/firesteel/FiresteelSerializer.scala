package dev.firesteel

import dev.firesteel.plugin.{Compatibility, DriverSetup, Installation}
import dev.firesteel.serializer.{SerializerContext, SerializerSettings}
import org.apache.spark.SparkConf
import org.apache.spark.serializer.{Serializer, SerializerInstance}

/** Name this class in `spark.serializer` to turn Firesteel on.
  *
  * `new FiresteelSerializer(conf)` gives a plain serializer, and installs nothing.
  */
@SerialVersionUID(1L)
final class FiresteelSerializer(conf: SparkConf) extends Serializer with java.io.Serializable {
  Compatibility.check()
  private[this] val settings = SerializerSettings(conf)

  /** The constructor that Spark calls, with its live configuration. */
  def this(conf: SparkConf, isDriver: Boolean) = {
    this(conf)
    if (isDriver) DriverSetup.prepare(conf)
  }

  override def newInstance(): SerializerInstance =
    settings.newInstance(
      defaultClassLoader,
      Installation.current.fold(SerializerContext.Standalone)(_.serializerContext)
    )

  override def supportsRelocationOfSerializedObjects: Boolean = true
}
