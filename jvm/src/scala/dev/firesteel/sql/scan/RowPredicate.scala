package dev.firesteel.sql.scan

import java.util.Arrays

import dev.firesteel.serializer.FiresteelCachedBatch
import dev.firesteel.sql.scan.Conditions.{Against, Among, Bounded}
import dev.firesteel.sql.{SortKeys, SqlColumnLayout}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.types.StringType

/** A batch, and the tests for each cached column that can rule out some of its rows. */
private[sql] final class FilteredBatch(val table: FiresteelCachedBatch, val tests: Seq[(Int, RowPredicate)])
    extends CachedBatch {
  override def numRows: Int = table.numRows
  override def sizeInBytes: Long = table.sizeInBytes
}

/** Rules out rows by one decoded column. It may keep too many, since Spark still applies the predicate. */
private[sql] abstract class RowPredicate extends Serializable {

  /** Moves those of the first `count` rows that may pass to the front, and returns how many they are. */
  def narrow(vector: CachedVector, rows: Array[Int], count: Int): Int
}

private[sql] object RowPredicate {

  /** By the ordinal of the column. Numbers come first, so that text is often not decoded at all. */
  def all(conjuncts: Seq[Expression], ordinals: Map[ExprId, Int]): Seq[(Int, RowPredicate)] = {
    val tests = for {
      (column, test) <- conjuncts.toVector.flatMap(of)
      ordinal <- ordinals.get(column.exprId)
    } yield (ordinal, test)
    tests.sortBy(_._2.isInstanceOf[TextPredicate])
  }

  private def of(predicate: Expression): Option[(Attribute, RowPredicate)] = predicate match {
    case Among(column, values) if column.dataType == StringType => Some((column, TextPredicate.among(values)))
    case Against(column, part) if column.dataType == StringType =>
      TextPredicate.matching(predicate, part).map((column, _))
    case Among(column, values) => keys(column, values).filter(_.nonEmpty).map(set => (column, among(set)))
    case Bounded(column, value, bound) => keys(column, Seq(value)).map(key => (column, within(bound, key.head)))
    case _ => None
  }

  private def keys(column: Attribute, values: Seq[Any]): Option[Array[Long]] =
    if (!SqlColumnLayout.of(column.dataType).exists(layout => Ranked(layout.kind))) None
    else SortKeys.ofAll(values, column.dataType).map(_.map(_.toLong).toArray.sorted)

  private val Ranked = Set[SqlColumnLayout.Kind](
    SqlColumnLayout.Shorts,
    SqlColumnLayout.Ints,
    SqlColumnLayout.Longs,
    SqlColumnLayout.Floats,
    SqlColumnLayout.Doubles
  )

  private def among(keys: Array[Long]): RowPredicate =
    new Numbers(keys.head, keys.last, if (keys.length > 1) keys else null)

  private def within(bound: Bound, key: Long): RowPredicate = {
    val step = if (bound.orEqual || key == Long.MinValue || key == Long.MaxValue) 0 else 1
    if (bound.isUpper) new Numbers(Long.MinValue, key - step, null) else new Numbers(key + step, Long.MaxValue, null)
  }

  /** @param only sorted, or null for all of the range */
  private final class Numbers(least: Long, greatest: Long, only: Array[Long]) extends RowPredicate {
    override def narrow(vector: CachedVector, rows: Array[Int], count: Int): Int = {
      val kind = vector.layout.kind
      val (isLong, isDouble, isFloat) =
        (kind == SqlColumnLayout.Longs, kind == SqlColumnLayout.Doubles, kind == SqlColumnLayout.Floats)
      var kept = 0
      var index = 0
      while (index < count) {
        val row = rows(index)
        val key =
          if (isLong) vector.getLong(row)
          else if (isDouble) SortKeys.ordered(vector.getDouble(row))
          else if (isFloat) SortKeys.ordered(vector.getFloat(row).toDouble)
          else vector.getInt(row).toLong
        // Arithmetic, since the processor cannot predict a branch on the data.
        val passes = isBelow(key, least) ^ isBelow(greatest, key) ^ 1
        rows(kept) = row
        kept += (if (only == null || passes == 0 || Arrays.binarySearch(only, key) >= 0) passes else 0)
        index += 1
      }
      kept
    }

    /** 1 or 0: the sign of the difference, corrected for overflow. */
    private def isBelow(left: Long, right: Long): Int = {
      val difference = left - right
      ((difference ^ (left ^ right) & (difference ^ left)) >>> 63).toInt
    }
  }
}
