package dev.firesteel.serializer.codec

/** One way to write a class. */
private[firesteel] sealed trait Path extends Product with Serializable

private[firesteel] object Path {

  /** By one of the strategies that a [[Descriptor]] names. */
  final case class Stored(strategy: Int) extends Path

  /** The same, but past the class's hooks. It fails for an object whose transient fields they would have carried. */
  final case class Unhooked(path: Stored) extends Path

  /** As what its `writeReplace` returns. That is written twice if the object contains itself, unless it must be once. */
  final case class Replaced(onlyOnce: Boolean) extends Path
}
