package dev.firesteel.util

import java.util.Locale

import org.apache.spark.storage.memory.firesteel.CoreInternals

/** Figures and names as people read them. */
private[firesteel] object HumanFormat {

  /** A user's text, such that it cannot forge a line of a log or drive a terminal. */
  def oneLine(text: String): String = text.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]+", " ")

  def percent(share: Double): String = "%.0f%%".formatLocal(Locale.ROOT, share * 100)

  def seconds(value: Double): String =
    if (math.abs(value) >= 7200) "%.1f h".formatLocal(Locale.ROOT, value / 3600)
    else if (math.abs(value) >= 120) "%.0f min".formatLocal(Locale.ROOT, value / 60)
    else "%.1f s".formatLocal(Locale.ROOT, if (math.abs(value) < 0.05) 0.0 else value)

  def bytes(count: Long): String = CoreInternals.bytesToString(count)

  def plural(count: Long, noun: String): String = s"$count $noun${if (count == 1) "" else "s"}"

  def some(names: Seq[String]): String =
    names.take(5).mkString(", ") + (if (names.size > 5) s" and ${names.size - 5} more" else "")
}
