package dev.firesteel

import dev.firesteel.util.HumanFormat

/** Whether caching a DataFrame pays. Times are task time for one pass over all of it, estimated from a sample.
  *
  * @param level a name for `StorageLevel.fromString`
  */
final class Advice private[firesteel] (
    val uses: Int,
    val rows: Long,
    val sizeBytes: Long,
    val level: String,
    val computeSeconds: Double,
    val writeSeconds: Double,
    val readSeconds: Double
) {

  /** The number of uses, the first included, from which caching is the faster. -1 if it never is. */
  def breakEvenUses: Int =
    if (computeSeconds <= readSeconds) -1
    else
      math
        .min(2 + math.floor((writeSeconds + readSeconds) / (computeSeconds - readSeconds)), Int.MaxValue.toDouble)
        .toInt

  def pays: Boolean = breakEvenUses > 0 && uses >= breakEvenUses

  def savedSeconds: Double = (uses - 1) * computeSeconds - writeSeconds - uses * readSeconds

  override def toString: String = {
    val verdict =
      if (pays) s"Cache it at $level: that saves about ${HumanFormat.seconds(savedSeconds)} of task time"
      else "Do not cache it: that gains nothing"
    val payback = if (breakEvenUses > 0) s"pay from $breakEvenUses uses" else "never pay"
    s"$verdict over ${HumanFormat.plural(uses.toLong, "use")}. It would take about ${HumanFormat.bytes(sizeBytes)}, and $payback."
  }
}
