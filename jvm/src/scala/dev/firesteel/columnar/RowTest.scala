package dev.firesteel.columnar

import java.util.Arrays

import dev.firesteel.columnar.Conditions.{Against, Among, Bounded}
import dev.firesteel.serializer.SqlTable
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.types.StringType

/** A batch, and the tests for each cached column that can rule out some of its rows. */
private[columnar] final class TestedTable(val table: SqlTable, val tests: Seq[(Int, RowTest)]) extends CachedBatch {
  override def numRows: Int = table.numRows
  override def sizeInBytes: Long = table.sizeInBytes
}

/** Rules out rows by one decoded column. It may keep too many, since Spark still applies the predicate. */
private[columnar] abstract class RowTest extends Serializable {

  /** Moves those of the first `count` rows that may pass to the front, and returns how many they are. */
  def narrow(vector: CachedVector, rows: Array[Int], count: Int): Int
}

private[columnar] object RowTest {

  /** By the ordinal of the column. Numbers come first, so that text is often not decoded at all. */
  def all(conjuncts: Seq[Expression], ordinals: Map[ExprId, Int]): Seq[(Int, RowTest)] = {
    val tests = for {
      (column, test) <- conjuncts.toVector.flatMap(of)
      ordinal <- ordinals.get(column.exprId)
    } yield (ordinal, test)
    tests.sortBy(_._2.isInstanceOf[TextTest])
  }

  private def of(predicate: Expression): Option[(Attribute, RowTest)] = predicate match {
    case Among(column, values) if column.dataType == StringType => Some((column, TextTest.among(values)))
    case Against(column, part) if column.dataType == StringType => TextTest.matching(predicate, part).map((column, _))
    case Among(column, values) => keys(column, values).filter(_.nonEmpty).map(set => (column, among(set)))
    case Bounded(column, value, bound) => keys(column, Seq(value)).map(key => (column, within(bound, key.head)))
    case _ => None
  }

  private def keys(column: Attribute, values: Seq[Any]): Option[Array[Long]] =
    if (!Layout.of(column.dataType).exists(layout => Ranked(layout.kind))) None
    else SortKeys.ofAll(values, column.dataType).map(_.map(_.toLong).toArray.sorted)

  private val Ranked = Set(Layout.Shorts, Layout.Ints, Layout.Longs, Layout.Floats, Layout.Doubles)

  private def among(keys: Array[Long]): RowTest = new Numbers(keys.head, keys.last, if (keys.length > 1) keys else null)

  private def within(bound: Bound, key: Long): RowTest = {
    val step = if (bound.orEqual || key == Long.MinValue || key == Long.MaxValue) 0 else 1
    if (bound.isUpper) new Numbers(Long.MinValue, key - step, null) else new Numbers(key + step, Long.MaxValue, null)
  }

  /** @param only sorted, or null for all of the range */
  private final class Numbers(least: Long, greatest: Long, only: Array[Long]) extends RowTest {
    override def narrow(vector: CachedVector, rows: Array[Int], count: Int): Int = {
      val kind = vector.layout.kind
      var kept = 0
      var index = 0
      while (index < count) {
        val row = rows(index)
        val key =
          if (kind == Layout.Longs) vector.getLong(row)
          else if (kind == Layout.Doubles) SortKeys.ordered(vector.getDouble(row))
          else if (kind == Layout.Floats) SortKeys.ordered(vector.getFloat(row).toDouble)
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
