package dev.firesteel.util

import org.apache.spark.annotation.Private

/** One kind of message between the driver and its executors.
  *
  * Spark's RPC cannot load our classes, so a message is a pair of its kind's name and a body of Spark's or the JDK's types.
  */
@Private final class Message[Body](name: String) {
  def apply(body: Body): AnyRef = name -> body

  def unapply(message: Any): Option[Body] = Some(message).collect { case (`name`, body) => body.asInstanceOf[Body] }
}
