package dev.firesteel.monitor.findings

/** Words a finding's fix for the client that reads it. The findings themselves speak Python. */
private[firesteel] sealed abstract class Dialect(words: (String, String)*) {
  def apply(finding: Finding): Finding =
    finding.copy(fix = words.foldLeft(finding.fix) { case (fix, (python, own)) => fix.replace(python, own) })
}

private[firesteel] object Dialect {
  case object Python extends Dialect
  case object Scala extends Dialect("keep_last()" -> "keepLast()")

  case object Sql
      extends Dialect(
        "Unpersist each once its successor is filled, as keep_last() does" ->
          "UNCACHE TABLE each once its successor is filled, or call firesteel_release() with their name",
        "Unpersist it" -> "UNCACHE TABLE",
        "Remove the call" -> "Remove its CACHE TABLE",
        "Fill it with count(). Actions such as take() and show() read" -> "Cache it without LAZY. A query with a LIMIT reads",
        "Cache it before" -> "Make it a view and CACHE TABLE it before",
        "Use MEMORY_AND_DISK_SER" -> "Cache it with OPTIONS ('storageLevel' 'MEMORY_AND_DISK_SER')"
      )
}
