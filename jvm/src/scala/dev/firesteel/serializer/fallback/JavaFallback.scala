package dev.firesteel.serializer.fallback

import java.io._
import java.lang.reflect.{InvocationHandler, Proxy}

import dev.firesteel.serializer.codec._

/** The JDK's own serialization, for what no other path can write. It shares nothing with the rest of a record. */
private[firesteel] object JavaFallback {
  def codec(cls: Class[_]): Codec =
    new Codec(Descriptor(Descriptor.Java, cls), Tracking.Identity, Lane.of(Lane.Blobs)) {
      override def write(sink: Sink, value: AnyRef): Unit = {
        sink.putBlob(0, JavaFallback.write(value, sink.context.classes))
        Fallbacks.counter(value.getClass).increment()
      }

      override def read(source: Source): AnyRef = JavaFallback.read(source.getBlob(0), source.context.classes)
    }

  def write(value: AnyRef, classes: Classes): Array[Byte] = {
    requireAllowed(classes)
    val bytes = new ByteArrayOutputStream
    val out = new ObjectOutputStream(bytes)
    out.writeObject(value)
    out.close()
    bytes.toByteArray
  }

  def read(bytes: Array[Byte], classes: Classes): AnyRef = {
    requireAllowed(classes)
    val in = new ObjectInputStream(new ByteArrayInputStream(bytes)) {
      override protected def resolveClass(stored: ObjectStreamClass): Class[_] = classes.load(stored.getName)

      override protected def resolveProxyClass(interfaces: Array[String]): Class[_] =
        Proxy
          .newProxyInstance(
            classes.loader,
            Array.tabulate[Class[_]](interfaces.length)(at => classes.load(interfaces(at))),
            Idle
          )
          .getClass
    }
    in.readObject()
  }

  private val Idle: InvocationHandler = (_, _, _) => null

  private def requireAllowed(classes: Classes): Unit =
    if (!classes.allowsJava) throw new IOException("spark.kryo.registrationRequired rules out Java serialization")
}
