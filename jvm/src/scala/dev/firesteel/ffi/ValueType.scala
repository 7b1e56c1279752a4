package dev.firesteel.ffi

/** What a flat column holds. The codes are those of the native codecs, and of stored batches. */
private[firesteel] sealed abstract class ValueType(val code: Int, val width: Int)

private[firesteel] object ValueType {
  case object Bytes extends ValueType(0, 1)
  case object Ints extends ValueType(1, 4)
  case object Longs extends ValueType(2, 8)
  case object Floats extends ValueType(3, 4)
  case object Doubles extends ValueType(4, 8)
  case object Blobs extends ValueType(5, 1)
}
