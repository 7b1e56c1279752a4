package dev.firesteel.serializer

import java.io._

sealed trait Animal
final case class Dog(name: String, tricks: Int) extends Animal
final case class Cat(lives: Byte) extends Animal
case object Fish extends Animal

final case class Holder[T](value: T)
final case class Meters(value: Double) extends AnyVal
final case class Trip(distance: Meters, legs: List[Meters])

final case class Primitives(z: Boolean, b: Byte, s: Short, c: Char, i: Int, l: Long, f: Float, d: Double)

object Weekday extends Enumeration {
  val Monday, Friday = Value
}

class Base(private val id: Int) extends Serializable { def baseId: Int = id }
final class Derived(private val id: Int) extends Base(id + 1) { def ownId: Int = id }

final class Node(var label: Int, var next: AnyRef)

final class Texts(var texts: Seq[String]) extends Externalizable {
  def this() = this(Nil)

  override def writeExternal(out: ObjectOutput): Unit = {
    out.writeByte(texts.size)
    texts.foreach(out.writeUTF)
  }

  override def readExternal(in: ObjectInput): Unit = texts = Vector.fill(in.readByte().toInt)(in.readUTF())
}

final class Shouter(val text: String) extends Serializable {
  @transient var loud: String = text.toUpperCase

  private def readObject(in: ObjectInputStream): Unit = {
    in.defaultReadObject()
    loud = text.toUpperCase
  }
}

final class Measured(val text: String) extends Serializable {
  @transient lazy val length: Int = text.length
}

final class External(var numbers: Seq[Long], var note: AnyRef) extends Externalizable {
  def this() = this(Nil, null)

  override def writeExternal(out: ObjectOutput): Unit = {
    out.writeInt(numbers.size)
    numbers.foreach(out.writeLong)
    out.writeObject(note)
    out.writeUTF("end")
  }

  override def readExternal(in: ObjectInput): Unit = {
    numbers = Seq.fill(in.readInt())(in.readLong())
    note = in.readObject()
    require(in.readUTF() == "end")
  }
}

final class Interned private (val name: String) extends Serializable {
  private def writeReplace(): AnyRef = new Interned.Proxy(name)
}

object Interned {
  val Only = new Interned("only")

  final class Proxy(name: String) extends Serializable {
    private def readResolve(): AnyRef = if (name == Only.name) Only else null
  }
}

/** Writes its fields as plain objects, and has no `readObject`. */
final class ByHand(val second: String, val first: Option[Int]) extends Serializable {
  private def writeObject(out: ObjectOutputStream): Unit = Seq[AnyRef](first, second).foreach(out.writeObject)
}

final class Forgetful(val number: Int) extends Serializable {
  private def writeObject(out: ObjectOutputStream): Unit = out.writeLong(1)
}

/** A copy of its fields would lose the number, so nothing can stand in for its hook. */
final class Unwilling extends Serializable {
  @transient var number: Long = 1

  private def writeObject(out: ObjectOutputStream): Unit = {
    out.writeLong(number)
    if (number > 0) throw new IOException("not today")
  }
}
