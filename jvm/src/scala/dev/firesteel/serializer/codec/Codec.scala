package dev.firesteel.serializer.codec

import dev.firesteel.frame.ByteWriter

/** Takes one class apart into lanes, and puts it together again. It holds no state of a stream.
  *
  * In a column batch each lane is a column; in a row frame the values just follow one another. So
  * `read` must take values in the order that `write` put them.
  *
  * @param descriptor what a stream stores to find this codec again
  */
private[firesteel] abstract class Codec(
    final val descriptor: Descriptor,
    final val tracking: Int,
    final val lanes: Array[Lane]
) {

  /** The descriptor's number if it is built in, or else -1. */
  final val builtinId: Int = descriptor match {
    case Descriptor.Builtin(id) => id
    case _ => -1
  }

  def write(sink: Sink, value: AnyRef): Unit
  def read(source: Source): AnyRef

  /** Reads the next `count` objects. Overriding it saves a virtual call for each object and part. */
  def readMany(source: BulkSource, count: Int): Array[AnyRef] = {
    val values = new Array[AnyRef](count)
    var index = 0
    while (index < count) {
      values(index) = read(source)
      index += 1
    }
    values
  }
}

/** How a writer watches for an object that it meets twice in a record. Readers need not know. */
private[firesteel] object Tracking {

  /** An immutable value that refers to nothing: a copy is as good. */
  final val Leaf = 0

  /** Immutable and compared by value. Remembered while open, for cycles, and after only if large. */
  final val Value = 1

  /** Mutable, or compared by identity. Always remembered. */
  final val Identity = 2

  /** Like `Value`, but it exists only once its parts are read. A cycle writes it a second time. */
  final val BuiltValue = 3

  /** Like `BuiltValue`, but always remembered once written. */
  final val BuiltIdentity = 4

  /** Like `BuiltIdentity`, but a second copy would be wrong, so a cycle fails and another path is tried. */
  final val BuiltMutable = 5

  def byIdentity(tracking: Int): Int =
    if (tracking < Identity) Identity else if (tracking == BuiltValue) BuiltIdentity else tracking
}

private[firesteel] final case class Lane(name: String, kind: Int)

private[firesteel] object Lane {
  final val Bytes = 0
  final val Ints = 1
  final val Longs = 2
  final val Floats = 3
  final val Doubles = 4

  /** Integers that are often all the same, such as lengths. */
  final val Counts = 5
  final val Blobs = 6
  final val Strings = 7
  final val Objects = 8

  /** Lanes that an error never needs to name. */
  def of(kinds: Int*): Array[Lane] = kinds.map(Lane("", _)).toArray

  /** The lane for a field of type `cls`. Booleans travel as bytes; shorts and chars as ints. */
  def kindOf(cls: Class[_]): Int = cls.getName match {
    case "boolean" | "byte" => Bytes
    case "short" | "char" | "int" => Ints
    case "long" => Longs
    case "float" => Floats
    case "double" => Doubles
    case "java.lang.String" => Strings
    case _ => Objects
  }
}

private[firesteel] sealed abstract class Descriptor {
  final lazy val bytes: Array[Byte] = {
    val out = new ByteWriter(64)
    this match {
      case Descriptor.Builtin(id) => out.count(Descriptor.Strategies + id)
      case Descriptor.Named(strategy, className, shape) =>
        out.count(strategy)
        out.text(className)
        out.count(shape.size)
        shape.foreach { case (field, typeName) => Seq(field, typeName).foreach(out.text) }
    }
    out.toArray
  }
}

private[firesteel] object Descriptor {
  final case class Builtin(id: Int) extends Descriptor

  /** `shape` gives the stored fields' names and types, to notice a class that has changed. */
  final case class Named(strategy: Int, className: String, shape: Seq[(String, String)]) extends Descriptor

  // A stream names its strategy, so it stays readable when a later release would choose another.
  final val Fields = 0
  final val Record = 1
  final val Hooked = 2
  final val External = 3
  final val KryoAlone = 4
  final val Singleton = 5
  final val Enum = 6
  final val ObjectArray = 7

  /** Unlike `KryoAlone`, it shares objects with the rest of its record. */
  final val Kryo = 8
  final val Java = 9
  private final val Strategies = 16

  def apply(strategy: Int, cls: Class[_]): Descriptor = Named(strategy, cls.getName, Nil)

  def parse(bytes: Array[Byte]): Descriptor = {
    val in = new dev.firesteel.frame.ByteReader(bytes)
    in.count() match {
      case id if id >= Strategies => Builtin(id - Strategies)
      case strategy => Named(strategy, in.text(), Vector.fill(in.count())(in.text() -> in.text()))
    }
  }
}
