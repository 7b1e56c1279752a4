package dev.firesteel.sql.program

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._

/** The order in which Spark tests the parts of a filter. It decides which rows raise an error. */
private[firesteel] object Conjuncts extends PredicateHelper {

  /** Generated code stops at a row's first conjunct that is not true. It tests a column that must not be null just before
    * the first conjunct that uses it, and makes its other tests for null last.
    */
  def inGeneratedOrder(condition: Expression): Seq[Expression] = {
    val (nullTests, others) = split(condition).partition {
      case IsNotNull(value) => isNullIntolerant(value)
      case _ => false
    }
    val required = AttributeSet(nullTests)
    val tested = mutable.Set.empty[ExprId]
    val interleaved = others.flatMap { conjunct =>
      conjunct.references.toSeq
        .filter(column => required.contains(column) && tested.add(column.exprId))
        .map(IsNotNull) :+ conjunct
    }
    interleaved ++ nullTests.filter {
      case IsNotNull(column: Attribute) => tested.add(column.exprId)
      case _ => true
    }
  }

  def split(condition: Expression): Seq[Expression] = splitConjunctivePredicates(condition).toVector

  /** Whether it matters that a reader has dropped some of the rows that would fail the condition anyway.
    *
    * @param offered to the reader. Spark derives some of these from a part of a conjunct, such as one with a partition's column.
    */
  def dependsOnPruning(
      condition: Expression,
      offered: Seq[Expression],
      columns: Seq[Attribute],
      isGenerated: Boolean
  ): Boolean = {
    val program = new ProgramBuilder(columns)
    val (safe, rest) = inGeneratedOrder(condition).span(!program.mayFail(_))
    // No reader takes a whole conjunct that may fail, and the query would drop what a safe one does before any error.
    val harmless = ExpressionSet(safe ++ rest.filter(program.mayFail))
    !condition.deterministic || rest.nonEmpty && (!isGenerated || !(rest ++ offered).forall(harmless.contains))
  }
}
