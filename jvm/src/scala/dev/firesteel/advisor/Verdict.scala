package dev.firesteel.advisor

import dev.firesteel.util.{HumanFormat, StorageLevels}

/** Whether a cache would pay over so many uses. */
private[firesteel] final class Verdict(val uses: Int, val estimate: CacheEstimate) {
  import estimate.{computeSeconds, readSeconds, writeSeconds}

  val level: String = StorageLevels.nameOf(estimate.level)

  /** -1 if it never does. */
  val breakEvenUses: Int =
    if (computeSeconds <= readSeconds) -1
    else
      math
        .min(2 + math.floor((writeSeconds + readSeconds) / (computeSeconds - readSeconds)), Int.MaxValue.toDouble)
        .toInt

  val pays: Boolean = breakEvenUses > 0 && uses >= breakEvenUses
  val savedSeconds: Double = (uses - 1) * computeSeconds - writeSeconds - uses * readSeconds

  def message: String = {
    val verdict =
      if (pays) s"Cache it at $level: that saves about ${HumanFormat.seconds(savedSeconds)} of task time"
      else "Do not cache it: that gains nothing"
    val payback = if (breakEvenUses > 0) s"pay from $breakEvenUses uses" else "never pay"
    s"$verdict over ${HumanFormat.plural(uses.toLong, "use")}. It would take about ${HumanFormat.bytes(estimate.bytes)}, and $payback."
  }

  /** As Python's `Advice` names them. */
  def fields: Map[String, Any] = Map(
    "pays" -> pays,
    "uses" -> uses,
    "break_even_uses" -> Some(breakEvenUses).filter(_ > 0),
    "level" -> level,
    "rows" -> estimate.rows,
    "size_bytes" -> estimate.bytes,
    "saved_seconds" -> savedSeconds,
    "compute_seconds" -> computeSeconds,
    "write_seconds" -> writeSeconds,
    "read_seconds" -> readSeconds,
    "message" -> message
  )
}
