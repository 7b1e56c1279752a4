package dev.firesteel.sql.program

import org.apache.spark.sql.catalyst.expressions.{AttributeReference, ExprId, Expression}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType

/** A [[Program]] that is ready to run. It travels inside tasks.
  *
  * @param flatColumns all that it may decode
  * @param columns the types of the rows or vectors that Rust gives
  * @param finish makes Spark's rows from those, if they are not yet the same
  * @param results of the subqueries in its questions
  * @param settings under which to compile Spark's expressions
  */
private[firesteel] final class ScanProgram(
    val json: Array[Byte],
    val flatColumns: Array[Int],
    val columns: Seq[DataType],
    val finish: Option[Seq[Expression]],
    val questions: IndexedSeq[Question],
    val results: Map[ExprId, Any],
    val settings: Map[String, String]
) extends Serializable

private[firesteel] object ScanProgram {

  /** One that reads every row of these columns. */
  def reading(types: Seq[DataType], ordinals: Seq[Int]): ScanProgram = {
    val columns = types.map(AttributeReference("column", _)()).toVector
    new ProgramBuilder(columns).rows(ordinals.map(columns)).bind(Map.empty, SQLConf.get)
  }
}
