package dev.firesteel.serializer.core

/** One part of every object of a class, such as a field. In a column batch it becomes a column. */
private[firesteel] final case class Lane(name: String, kind: Lane.Kind)

private[firesteel] object Lane {
  sealed trait Kind
  case object Bytes extends Kind
  case object Ints extends Kind
  case object Longs extends Kind
  case object Floats extends Kind
  case object Doubles extends Kind

  /** Integers that are often all the same, such as lengths. */
  case object Counts extends Kind
  case object Blobs extends Kind
  case object Strings extends Kind
  case object Objects extends Kind

  /** About the bytes that an object takes in columns, without its text and the objects in it. */
  def widthOf(lanes: Array[Lane]): Int =
    4 + lanes.map(lane => if (lane.kind == Longs || lane.kind == Doubles) 8 else 4).sum

  /** The type that a lane's values travel as. */
  def carrierOf(kind: Kind): Class[_] = kind match {
    case Bytes => classOf[Byte]
    case Ints => classOf[Int]
    case Longs => classOf[Long]
    case Floats => classOf[Float]
    case Doubles => classOf[Double]
    case Strings => classOf[String]
    case _ => classOf[AnyRef]
  }

  /** Lanes that an error never needs to name. */
  def of(kinds: Kind*): Array[Lane] = kinds.map(Lane("", _)).toArray

  /** The lane for a field of type `cls`. Booleans travel as bytes; shorts and chars as ints. */
  def kindOf(cls: Class[_]): Kind = cls.getName match {
    case "boolean" | "byte" => Bytes
    case "short" | "char" | "int" => Ints
    case "long" => Longs
    case "float" => Floats
    case "double" => Doubles
    case "java.lang.String" => Strings
    case _ => Objects
  }
}
