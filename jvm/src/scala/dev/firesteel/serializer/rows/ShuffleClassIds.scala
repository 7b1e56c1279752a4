package dev.firesteel.serializer.rows

import java.nio.ByteBuffer
import java.util.concurrent.ConcurrentHashMap

import dev.firesteel.util.RpcMessage

/** Numbers class descriptors for a whole application, so that shuffled records need no names.
  *
  * The driver decides, and each executor asks once for a class. The numbers die with the
  * application, so nothing that can outlive it may use them.
  */
private[firesteel] abstract class ShuffleClassIds {
  private val ids = new ConcurrentHashMap[ByteBuffer, Integer]
  private val descriptors = new ConcurrentHashMap[Int, Array[Byte]]

  protected def assign(descriptor: Array[Byte]): Int
  protected def fetch(id: Int): Option[Array[Byte]]

  final def idOf(descriptor: Array[Byte]): Int = ids
    .computeIfAbsent(
      ByteBuffer.wrap(descriptor),
      { _ =>
        val id = assign(descriptor)
        descriptors.put(id, descriptor)
        id
      }
    )
    .intValue

  final def descriptorOf(id: Int): Option[Array[Byte]] = Option(descriptors.get(id)).orElse {
    val fetched = fetch(id)
    fetched.foreach(descriptors.put(id, _))
    fetched
  }
}

private[firesteel] object ShuffleClassIds {
  private val Assign = new RpcMessage[Array[Byte]]("number a class")
  private val Fetch = new RpcMessage[Int]("describe a class")

  final class OnDriver extends ShuffleClassIds {
    private val next = new java.util.concurrent.atomic.AtomicInteger
    override protected def assign(descriptor: Array[Byte]): Int = next.getAndIncrement()
    override protected def fetch(id: Int): Option[Array[Byte]] = None

    val receive: PartialFunction[Any, AnyRef] = {
      case Assign(descriptor) => Int.box(idOf(descriptor))
      case Fetch(id) => descriptorOf(id).getOrElse(Array.emptyByteArray)
    }
  }

  final class OnExecutor(askDriver: AnyRef => Any) extends ShuffleClassIds {
    override protected def assign(descriptor: Array[Byte]): Int = askDriver(Assign(descriptor)).asInstanceOf[Int]
    override protected def fetch(id: Int): Option[Array[Byte]] =
      Some(askDriver(Fetch(id)).asInstanceOf[Array[Byte]]).filter(_.nonEmpty)
  }
}
