package dev.firesteel.sql.program

import java.util.regex.Pattern

import dev.firesteel.sql.program.TextFunctions.ofText
import org.apache.spark.sql.catalyst.expressions.{Expression, RLike, RegExpExtract, RegExpReplace}

/** For patterns that Java and Rust's `regex` crate read alike. */
private[program] object RegexFunctions extends FunctionGroup("Regular expressions") {
  private final val MostLength = 1000

  /** ASCII characters and simple classes, each perhaps repeated; anchors; alternatives; and groups that are at most optional. */
  private val Plain = {
    val escaped = """\\[dDwWsSt]|\\[\p{Punct}&&[^<>]]"""
    val member = raw"""[a-zA-Z0-9]-[a-zA-Z0-9]|$escaped|[ -~&&[^\\\[\]&~^-]]"""
    val character = raw"""[ -~&&[^\\\[\](){}*+?|^$$]]|$escaped|\[\^?+-?+(?:$member)++-?+\]"""
    val repetition = """(?:[*+?]|\{\d{1,3}(?:,\d{0,3})?\})\??+"""
    Pattern.compile(raw"""(?:\(\?i\))?+(?:(?:$character)(?:$repetition)?+|\((?:\?:)?+|\)\??+|[|^$$]|\\b)++""")
  }

  /** A group of one digit, or else text. */
  private val Replacement = """\$(\d)(?!\d)|[^$\\]+""".r

  row[RLike]("`rlike`, `regexp_extract` and `regexp_replace` with a literal pattern of ASCII that repeats no group") {
    f =>
      ofText("regex_matches", f, "pattern" -> patternOf(f).pattern)
  }

  row[RegExpExtract]() { f =>
    f.require(f.int(2) >= 0 && f.int(2) <= groupsOf(f))
    ofText("regex_extract", f, "pattern" -> f.string(1), "group" -> f.int(2))
  }

  row[RegExpReplace]() { f =>
    val parts = Replacement.findAllMatchIn(f.string(2)).toVector
    // Releases differ in whether they search an empty string.
    f.require(f.int(3) == 1 && !patternOf(f).matcher("").find() && parts.mkString == f.string(2))
    val encoded = parts.map { part =>
      if (part.group(1) == null) Map[String, Any]("Text" -> part.matched)
      else if (part.group(1).toInt <= groupsOf(f)) Map[String, Any]("Group" -> part.group(1).toInt)
      else f.decline
    }
    ofText("regex_replace", f, "pattern" -> f.string(1), "parts" -> encoded)
  }

  /** The text that a pattern stands for, if it is nothing more. */
  def literally(pattern: String): Option[String] =
    if (pattern.matches("""(?:[^\\\[\](){}*+?|^$.\x{fffd}]|\\\p{Punct})++"""))
      Some(pattern.replaceAll("""\\(.)""", "$1"))
    else None

  private def patternOf(f: Site[Expression]): Pattern = {
    f.require(f.string(1).length <= MostLength && Plain.matcher(f.string(1)).matches)
    Pattern.compile(f.string(1))
  }

  private def groupsOf(f: Site[Expression]) = patternOf(f).matcher("").groupCount
}
