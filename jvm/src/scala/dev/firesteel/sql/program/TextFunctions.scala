package dev.firesteel.sql.program

import dev.firesteel.sql.program.Kernels._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{BinaryType, StringType}
import org.apache.spark.unsafe.types.UTF8String

/** Of strings that have no collation. */
private[program] object TextFunctions extends FunctionGroup("Text") {
  private val Anything = Seq(Bytes.of(""))

  row[Like]("`LIKE`, `startswith`, `endswith` and `contains` against a literal") { f =>
    like(f, piecesOf(f.string(1), f.expression.escapeChar, f))
  }
  row[StartsWith]()(f => like(f, Seq(whole(f), Anything)))
  row[EndsWith]()(f => like(f, Seq(Anything, whole(f))))
  row[Contains]()(f => like(f, Seq(Anything, whole(f), Anything)))
  row[LikeAll]()(f => each(f, f.expression.patterns).reduce(and))
  row[LikeAny]()(f => each(f, f.expression.patterns).reduce(or))
  row[NotLikeAll]()(f => each(f, f.expression.patterns).map(not).reduce(and))
  row[NotLikeAny]()(f => each(f, f.expression.patterns).map(not).reduce(or))

  row[Upper]("`upper`, `lower`")(f => ofText("upper", f))
  row[Lower]()(f => ofText("lower", f))

  row[Length]("`length`, `octet_length`")(f => if (f.typeOf(0) == BinaryType) bytes(f) else ofText("characters", f))
  row[OctetLength]()(f => if (f.typeOf(0) == BinaryType || f.typeOf(0) == StringType) bytes(f) else f.decline)

  row[Substring]("`substring`, `left`, `instr`, `replace` and `split_part` with literals") { f =>
    ofText("substring", f, "from" -> f.int(1), "length" -> f.int(2))
  }
  row[StringInstr]()(f => ofText("position", f, "of" -> filled(f, 1)))
  row[StringReplace]()(f => ofText("replace", f, "old" -> filled(f, 1), "new" -> f.string(2)))

  row[StringTrim]("`trim`, `ltrim` and `rtrim` of spaces")(trim(start = true, end = true))
  row[StringTrimLeft]()(trim(start = true, end = false))
  row[StringTrimRight]()(trim(start = false, end = true))

  row[Concat]("`concat`, `concat_ws`") { f =>
    f.require(f.expression.children.nonEmpty)
    callWith("concat", "Text", f.expression.children.indices.map(f.text))
  }
  row[ConcatWs]() { f =>
    f.require(f.expression.children.size > 1)
    callWith("concat", "Text", f.expression.children.indices.tail.map(f.text), Map("separator" -> f.string(0)))
  }

  /** A kernel of the first child that leaves some text to Spark, which does not fail on it. */
  def ofText(name: String, f: Site[Expression], options: (String, Any)*): Node = {
    val bound = if (f.dataType == StringType) 0 else Int.MaxValue
    callWith(name, NativeTypes.kindOf(f.dataType), Seq(f.text(0)), options.toMap, bound, Risks.Unusual)
  }

  private def bytes(f: Site[Expression]) = callWith("bytes", "Ints", f.all, bound = Int.MaxValue)

  private def filled(f: Site[Expression], child: Int) = if (f.string(child).isEmpty) f.decline else f.string(child)

  private def trim(start: Boolean, end: Boolean)(f: Site[Expression]) = {
    f.require(f.expression.children.size == 1)
    callWith("trim", "Text", Seq(f.text(0)), Map("start" -> start, "end" -> end))
  }

  private def whole(f: Site[Expression]) = Seq(Bytes.of(f.string(1)))

  /** @param pieces what stands between each two `%`, split at each `_` */
  private def like(f: Site[Expression], pieces: Seq[Seq[Bytes]]): Node = {
    val risks = if (pieces.exists(_.size > 1)) Risks.Unusual else Risks.None
    callWith("like", "Booleans", Seq(f.text(0)), Map("pieces" -> pieces), risks = risks)
  }

  private def each(f: Site[Expression], patterns: Seq[UTF8String]) =
    patterns.map(pattern => if (pattern == null) f.decline else like(f, piecesOf(pattern.toString, '\\', f)))

  private def piecesOf(pattern: String, escape: Char, f: Site[Expression]): Seq[Seq[Bytes]] = {
    // Spark matches characters, which stand for the same bytes unless they were repaired or are split in two.
    f.require(!pattern.exists(unit => unit == '\ufffd' || unit.isSurrogate))
    val (units, part) = (pattern.iterator, new StringBuilder)
    var pieces = Vector(Vector.empty[Bytes])
    def endPart(): Unit = {
      pieces = pieces.init :+ (pieces.last :+ Bytes.of(part.toString))
      part.clear()
    }
    while (units.hasNext) units.next() match {
      case `escape` =>
        val escaped = if (units.hasNext) units.next() else f.decline
        f.require(Set('_', '%', escape)(escaped))
        part += escaped
      case '_' => endPart()
      case '%' =>
        endPart()
        pieces :+= Vector.empty
      case unit => part += unit
    }
    endPart()
    pieces
  }
}
