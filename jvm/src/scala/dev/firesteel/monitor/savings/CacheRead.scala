package dev.firesteel.monitor.savings

import dev.firesteel.sql.plan.NativeScanExec
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeSet}
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.{ColumnarToRowExec, FilterExec, SparkPlan}

/** What one scan in a finished query took from a cached DataFrame.
  *
  * @param above its ancestors that are operators, the nearest first
  */
private[monitor] final class CacheRead(val scan: InMemoryTableScanExec, above: List[SparkPlan]) {
  import PlanParts._

  private val native = above.headOption.collect { case top: NativeScanExec => top }

  /** Ordinals in the cached table. */
  def columns: Seq[Int] = ordinalsOf(scan.attributes)
  def filtered: Seq[Int] = ordinalsOf(scan.predicates.filter(_.deterministic).flatMap(_.references))

  /** Those of the batches that were not skipped. */
  def scannedRows: Double = countOf(scan, "numOutputRows")

  def passingRows(all: Double): Double = above.drop(native.size).dropWhile(_.isInstanceOf[ColumnarToRowExec]) match {
    case (filter: FilterExec) :: _ => countOf(filter, "numOutputRows")
    case _ => native.fold(scannedRows)(all - countOf(_, "skippedRows"))
  }

  /** What Spark would have taken for the aggregate that ran inside the cache, whose time counts as reading it. */
  def replacedNanos(all: Double): Double = native.map(_.pipeline).fold(0.0) { pipeline =>
    val aliases = pipeline.operators.dropRight(1).flatMap(_.expressions).collect { case alias: Alias => alias }
    pipeline.aggregate.fold(0.0) { top =>
      passingRows(all) * RowCosts.ofAggregate(top.groupingExpressions, top.aggregateExpressions ++ aliases)
    }
  }

  private def ordinalsOf(wanted: Seq[Attribute]) = {
    val set = AttributeSet(wanted)
    scan.relation.output.zipWithIndex.collect { case (column, ordinal) if set.contains(column) => ordinal }.toList
  }
}

private[monitor] object CacheRead {
  def in(plan: SparkPlan, above: List[SparkPlan] = Nil): Seq[CacheRead] = plan match {
    case scan: InMemoryTableScanExec => Seq(new CacheRead(scan, above))
    case _ =>
      val isWrapper = plan.children.isEmpty || plan.nodeName == "InputAdapter" || plan.nodeName.startsWith("WholeStage")
      PlanParts.inputsOf(plan).flatMap(in(_, if (isWrapper) above else plan :: above)) ++ plan.subqueries.flatMap(
        in(_, Nil)
      )
  }
}
