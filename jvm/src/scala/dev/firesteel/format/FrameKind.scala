package dev.firesteel.format

/** What a frame holds. Encoded columns follow the head of one that `hasBatch`. */
private[firesteel] sealed abstract class FrameKind(val code: Int, val hasBatch: Boolean)

private[firesteel] object FrameKind {

  /** Records, one after another. */
  case object Rows extends FrameKind(0, hasBatch = false)

  /** Closes a block, and counts its records. */
  case object End extends FrameKind(1, hasBatch = false)

  /** Records, taken apart into a column for each field. */
  case object Columns extends FrameKind(2, hasBatch = true)

  /** Part of a large array, which comes ahead of its record. */
  case object ArrayPiece extends FrameKind(3, hasBatch = true)

  /** From a later release, or from damage. */
  final case class Unknown(number: Int) extends FrameKind(number, hasBatch = true)

  private val byCode = Array.tabulate[FrameKind](Frame.KindMask + 1) { code =>
    Seq(Rows, End, Columns, ArrayPiece).find(_.code == code).getOrElse(Unknown(code))
  }

  def of(kindAndFlags: Int): FrameKind = byCode(kindAndFlags & Frame.KindMask)
}
