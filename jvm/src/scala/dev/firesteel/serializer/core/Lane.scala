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
