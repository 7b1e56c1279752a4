package dev.firesteel.util

/** One kind of message between the driver and its executors.
  *
  * Spark's RPC cannot load our classes, so a message is a pair of its kind's name and a body of Spark's or the JDK's types.
  */
private[firesteel] final class RpcMessage[Body](name: String) {
  def apply(body: Body): AnyRef = name -> body

  def unapply(message: Any): Option[Body] = Some(message).collect { case (`name`, body) => body.asInstanceOf[Body] }
}
