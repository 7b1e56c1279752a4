package dev.firesteel.sql.scan

import scala.util.control.NonFatal

import dev.firesteel.sql.program.ScanProgram
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, Predicate}
import org.apache.spark.sql.columnar.CachedBatch

/** Tests the rows of an unusual batch with Spark's own expressions, which give the right value or the right error.
  *
  * @param program reads `columns`
  */
private[firesteel] final class SparkFilter(conditions: Seq[Expression], columns: Seq[Attribute], program: ScanProgram)
    extends Serializable {
  @transient private lazy val tests = conditions.map(Predicate.create(_, columns))

  /** Marks each passing row with 1, up to the first that fails. */
  def mark(batch: CachedBatch, marks: Array[Byte]): Option[Throwable] = {
    val rows = new CachedBatchReader(program, Iterator.single(batch)).rows
    try {
      for ((row, index) <- rows.zipWithIndex) if (tests.forall(_.eval(row))) marks(index) = 1
      None
    } catch { case NonFatal(failure) => Some(failure) }
  }
}
