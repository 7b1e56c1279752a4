package dev.firesteel.serializer.codec

import java.lang.reflect.Field

/** One way to write a class. */
private[firesteel] sealed trait Path extends Product with Serializable

private[firesteel] object Path {

  /** By one of the strategies that a [[Descriptor]] names. */
  final case class Stored(strategy: Int) extends Path

  /** A path that does not carry these transient fields, as another would. It fails unless they are empty. */
  final case class Guarded(path: Path, transients: Seq[Field]) extends Path

  /** As what its `writeReplace` returns. That is written twice if the object contains itself, unless it must be once. */
  final case class Replaced(onlyOnce: Boolean) extends Path
}
