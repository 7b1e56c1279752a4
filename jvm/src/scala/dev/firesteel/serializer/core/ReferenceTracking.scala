package dev.firesteel.serializer.core

/** How a writer watches for an object that it meets twice in a record. Readers need not know.
  *
  * @param isBuilt whether the object exists only once its parts are read, so that none of them can refer to it
  */
private[firesteel] sealed abstract class ReferenceTracking(val isBuilt: Boolean) {

  /** The same for a record in which every object's identity counts. */
  final def byIdentity: ReferenceTracking = this match {
    case ReferenceTracking.Leaf | ReferenceTracking.Value => ReferenceTracking.Identity
    case ReferenceTracking.BuiltValue => ReferenceTracking.BuiltIdentity
    case _ => this
  }
}

private[firesteel] object ReferenceTracking {

  /** An immutable value that refers to nothing: a copy is as good. */
  case object Leaf extends ReferenceTracking(isBuilt = false)

  /** Immutable and compared by value. Remembered while open, for cycles, and after only if large. */
  case object Value extends ReferenceTracking(isBuilt = false)

  /** Mutable, or compared by identity. Always remembered. */
  case object Identity extends ReferenceTracking(isBuilt = false)

  /** Like `Value`, but a cycle writes it a second time. */
  case object BuiltValue extends ReferenceTracking(isBuilt = true)

  /** Like `BuiltValue`, but always remembered once written. */
  case object BuiltIdentity extends ReferenceTracking(isBuilt = true)

  /** Like `BuiltIdentity`, but a second copy would be wrong, so a cycle fails and another path is tried. */
  case object BuiltMutable extends ReferenceTracking(isBuilt = true)
}
