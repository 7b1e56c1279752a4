package dev.firesteel.serializer.types

import java.io._
import java.lang.reflect.{InvocationHandler, Proxy}

import dev.firesteel.serializer.core.StreamClasses

/** The JDK's own serialization, with a stream's class loaders. */
private[serializer] object JavaStreams {
  def write(value: AnyRef, classes: StreamClasses): Array[Byte] = {
    requireAllowed(classes)
    val bytes = new ByteArrayOutputStream
    val out = new ObjectOutputStream(bytes)
    out.writeObject(value)
    out.close()
    bytes.toByteArray
  }

  def read(bytes: Array[Byte], classes: StreamClasses): AnyRef = {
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

  private def requireAllowed(classes: StreamClasses): Unit =
    if (!classes.allowsJava) throw new IOException("spark.kryo.registrationRequired rules out Java serialization")
}
