package dev.firesteel.sql.scan

import dev.firesteel.ffi.FlatColumnGroup
import dev.firesteel.serializer.FiresteelCachedBatch
import dev.firesteel.sql.SortKeys.{Key, compare}
import dev.firesteel.sql.scan.Conditions.{Against, Among, Bounded}
import dev.firesteel.sql.{BatchStatistics, SortKeys}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.columnar.CachedBatch

/** Skips the batches in which no row can pass a scan's predicates. Where unsure, it keeps a batch. */
private[sql] object BatchFilter {

  /** Whether a batch with these statistics and this many rows may hold a match. */
  private type Test = (BatchStatistics, Int) => Boolean

  def apply(predicates: Seq[Expression], ordinals: Map[ExprId, Int]): Iterator[CachedBatch] => Iterator[CachedBatch] = {
    val tests = predicates.flatMap(new Compiler(ordinals).compile).toList
    batches => if (tests.isEmpty) batches else matching(batches, tests)
  }

  private def matching(batches: Iterator[CachedBatch], tests: Seq[Test]): Iterator[CachedBatch] = {
    val statistics = new BatchStatistics
    val group = new FlatColumnGroup(statistics.columns.toArray)
    batches.filter { batch =>
      val table = batch.asInstanceOf[FiresteelCachedBatch]
      group.decode(table.columns)
      val wanted = tests.forall(_(statistics, table.numRows))
      if (!wanted) table.done()
      wanted
    }
  }

  private final class Compiler(ordinals: Map[ExprId, Int]) {
    def compile(predicate: Expression): Option[Test] = predicate match {
      case And(left, right) => Seq(left, right).flatMap(compile).reduceOption(both)
      case Or(left, right) => for (one <- compile(left); other <- compile(right)) yield either(one, other)
      case IsNull(column: Attribute) => ordinals.get(column.exprId).map(hasNull)
      case IsNotNull(column: Attribute) => ordinals.get(column.exprId).map(hasValue)
      case Among(column, values) => compared(column, values)(oneOf)
      case Bounded(column, value, bound) => compared(column, Seq(value))((at, keys) => within(bound, at, keys.head))
      case Against(column, start) if predicate.isInstanceOf[StartsWith] =>
        compared(column, Seq(start))((at, keys) => startingWith(at, keys.head))
      case _ => None
    }

    private def compared(column: Attribute, values: Seq[Any])(test: (Int, Seq[Key]) => Test): Option[Test] =
      for (ordinal <- ordinals.get(column.exprId); keys <- SortKeys.ofAll(values, column.dataType))
        yield both(hasValue(ordinal), test(ordinal, keys))
  }

  private def both(one: Test, other: Test): Test = (stats, rows) => one(stats, rows) && other(stats, rows)
  private def either(one: Test, other: Test): Test = (stats, rows) => one(stats, rows) || other(stats, rows)

  private def hasNull(ordinal: Int): Test = (stats, _) => stats.nullCount(ordinal) > 0
  private def hasValue(ordinal: Int): Test = (stats, rows) => stats.nullCount(ordinal) < rows

  private def within(bound: Bound, ordinal: Int, key: Key): Test = (stats, _) => {
    val order =
      if (bound.isUpper) compare(stats.least(ordinal), key.bytes) else compare(key.bytes, stats.greatest(ordinal))
    order < 0 || order == 0 && (bound.orEqual || !key.exact)
  }

  private def oneOf(ordinal: Int, keys: Seq[Key]): Test = (stats, _) => {
    val (least, greatest) = (stats.least(ordinal), stats.greatest(ordinal))
    keys.exists(key => compare(least, key.bytes) <= 0 && compare(greatest, key.bytes) >= 0)
  }

  private def startingWith(ordinal: Int, start: Key): Test = (stats, _) =>
    compare(stats.least(ordinal).take(start.bytes.length), start.bytes) <= 0 &&
      compare(stats.greatest(ordinal), start.bytes) >= 0
}
