package dev.firesteel.sql.scan

import java.nio.charset.StandardCharsets.ISO_8859_1

import dev.firesteel.ffi.BlobColumn
import org.apache.spark.sql.catalyst.expressions.{Contains, EndsWith, Expression, StartsWith}
import org.apache.spark.unsafe.types.UTF8String

/** A test of strings by their bytes. With a dictionary, it looks at each distinct string once. */
private[sql] abstract class TextPredicate extends RowPredicate {

  /** 1 for each of the first `entries` that passes, else 0. */
  protected def mark(text: BlobColumn, entries: Int): Array[Byte]

  final override def narrow(vector: CachedVector, rows: Array[Int], count: Int): Int = {
    val text = vector.text
    val passes = mark(text, if (text.entries < 0) text.count else text.entries)
    var kept = 0
    var index = 0
    while (index < count) {
      val row = rows(index)
      rows(kept) = row
      kept += passes(text.entryOf(row))
      index += 1
    }
    kept
  }
}

private[sql] object TextPredicate {
  def among(values: Seq[Any]): RowPredicate = {
    val set = values.map(_.asInstanceOf[UTF8String].clone).toSet
    new EachEntry(set)
  }

  def matching(predicate: Expression, literal: Any): Option[RowPredicate] = {
    val part = literal.asInstanceOf[UTF8String].clone
    predicate match {
      case _: StartsWith => Some(new EachEntry(_.startsWith(part)))
      case _: EndsWith => Some(new EachEntry(_.endsWith(part)))
      case _: Contains if part.numBytes > 0 => Some(new Containing(new String(part.getBytes, ISO_8859_1)))
      case _ => None
    }
  }

  private final class EachEntry(test: UTF8String => Boolean) extends TextPredicate {
    override protected def mark(text: BlobColumn, entries: Int): Array[Byte] = {
      val passes = new Array[Byte](entries)
      var entry = 0
      while (entry < entries) {
        val from = text.offsets(entry)
        if (test(UTF8String.fromBytes(text.data, from, text.offsets(entry + 1) - from))) passes(entry) = 1
        entry += 1
      }
      passes
    }
  }

  /** Searches all entries as one string of a byte a character, for which the JVM has vector instructions. */
  private final class Containing(part: String) extends TextPredicate {
    override protected def mark(text: BlobColumn, entries: Int): Array[Byte] = {
      val passes = new Array[Byte](entries)
      val all = new String(text.data, 0, text.offsets(entries), ISO_8859_1)
      var entry = 0
      var at = all.indexOf(part)
      while (at >= 0) {
        while (text.offsets(entry + 1) <= at) entry += 1
        val end = text.offsets(entry + 1)
        if (part.length <= end - at) passes(entry) = 1
        // If this match runs past the entry's end, so would any later one in it.
        at = all.indexOf(part, end)
      }
      passes
    }
  }
}
