package dev.firesteel.sql.files

/** Tells whether a line of CSV splits into the same values whichever of its columns are asked for.
  *
  * Spark's tokenizer skips an unwanted value by simpler rules than it reads one by, and they differ on quotes and escapes
  * inside a value. It counts a line's values only when all are wanted.
  */
private[firesteel] final class PlainCsv(delimiter: Char, quote: Char, escape: Char, columns: Int) extends Serializable {
  def isPlain(line: String): Boolean = {
    var values = 0
    var at = 0
    while (at >= 0 && at <= line.length) {
      at = if (at < line.length && line.charAt(at) == quote) afterQuoted(line, at + 1) else afterBare(line, at)
      values += 1
    }
    at > 0 && values == columns
  }

  /** Where the next value starts, or -1. */
  private def afterBare(line: String, start: Int): Int = {
    var at = start
    while (at < line.length && line.charAt(at) != delimiter)
      at = if (isSpecial(line.charAt(at))) Int.MaxValue else at + 1
    if (at == Int.MaxValue) -1 else at + 1
  }

  private def afterQuoted(line: String, start: Int): Int = {
    var at = start
    while (at < line.length && !isSpecial(line.charAt(at)) && line.charAt(at) != escape) at += 1
    val isClosed =
      at < line.length && line.charAt(at) == quote && (at + 1 == line.length || line.charAt(at + 1) == delimiter)
    if (isClosed && (at > start || escape != quote)) at + 2 else -1
  }

  private def isSpecial(char: Char) = char == quote || char <= '\r' && (char == '\r' || char == '\n' || char == 0)
}
