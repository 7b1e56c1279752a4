package dev.firesteel.sql.program

import java.nio.charset.StandardCharsets.UTF_8

import dev.firesteel.sql.program.NativeTypes.bytesOf
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.StringType
import org.apache.spark.unsafe.types.UTF8String

/** Tests and functions of strings that have no collation. */
private final class TextTranslation(terms: Terms, translate: Expression => Term) {
  private val Anything = Seq(Array.emptyByteArray)

  def of(expression: Expression): Option[Term] =
    if (!expression.children.headOption.exists(_.dataType == StringType)) None
    else {
      def text = translate(expression.children.head)
      def each(patterns: Seq[UTF8String]) = patterns.map(pattern => terms.like(text, piecesOf(pattern, '\\')))
      Some((expression, expression.children.tail)).collect {
        case (_: StartsWith, Seq(Part(start))) => terms.like(text, Seq(Seq(bytesOf(start)), Anything))
        case (_: EndsWith, Seq(Part(end))) => terms.like(text, Seq(Anything, Seq(bytesOf(end))))
        case (_: Contains, Seq(Part(part))) => terms.like(text, Seq(Anything, Seq(bytesOf(part)), Anything))
        case (like: Like, Seq(Part(pattern))) => terms.like(text, piecesOf(pattern, like.escapeChar))
        case (all: LikeAll, _) => each(all.patterns).reduce(terms.and)
        case (any: LikeAny, _) => each(any.patterns).reduce(terms.or)
        case (none: NotLikeAll, _) => each(none.patterns).map(terms.not).reduce(terms.and)
        case (notAll: NotLikeAny, _) => each(notAll.patterns).map(terms.not).reduce(terms.or)
        case (_: Upper, _) => terms.upper(text)
        case (_: Lower, _) => terms.lower(text)
        case (_: Length, _) => terms.length(text)
        case (_: Substring, Seq(Literal(from: Int, _), Literal(length: Int, _))) if from >= 0 && length >= 0 =>
          terms.substring(text, math.max(from - 1, 0), length)
      }
    }

  private object Part {
    def unapply(expression: Expression): Option[UTF8String] =
      Some(expression).collect { case Literal(text: UTF8String, dataType) if dataType == StringType => text }
  }

  private def piecesOf(pattern: UTF8String, escape: Char): Seq[Seq[Array[Byte]]] = {
    def refuse = throw new Unsupported("that pattern of LIKE")
    // Spark matches characters, which stand for the same bytes unless they were repaired or are split in two.
    if (pattern == null || pattern.toString.exists(unit => unit == '\ufffd' || unit.isSurrogate)) refuse
    val (units, part) = (pattern.toString.iterator, new StringBuilder)
    var pieces = Vector(Vector.empty[Array[Byte]])
    def endPart(): Unit = {
      pieces = pieces.init :+ (pieces.last :+ part.toString.getBytes(UTF_8))
      part.clear()
    }
    while (units.hasNext) units.next() match {
      case `escape` =>
        part += Some(units).filter(_.hasNext).map(_.next()).filter(Set('_', '%', escape)).getOrElse(refuse)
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
