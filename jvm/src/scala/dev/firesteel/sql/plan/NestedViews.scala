package dev.firesteel.sql.plan

import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Count}
import org.apache.spark.sql.execution.aggregate.HashAggregateExec
import org.apache.spark.sql.execution.{CodegenSupport, FilterExec, GenerateExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.types.DataType

/** Follows the arrays, maps and structs that are read from vectors.
  *
  * Spark wraps those in views, which many of its expressions read wrongly: they copy, compare or print the slot of a null,
  * or do not know the type inside. So a view may meet only the expressions here, which test each part for null before they
  * take it. A query that does anything else with a nested column reads rows, as it would from Spark's own cache.
  */
private[sql] object NestedViews {

  /** Whether the operators above a scan, the nearest first, use its nested columns only in those ways. */
  def stayHidden(columns: Seq[Attribute], above: List[SparkPlan]): Boolean = within(nested(columns), above)

  private def within(views: AttributeSet, above: List[SparkPlan]): Boolean = views.isEmpty || {
    def isView(value: Expression): Boolean = value match {
      case column: Attribute => views.contains(column)
      case Alias(child, _) => isView(child)
      case _: GetStructField | _: GetArrayItem | _: GetMapValue | _: ElementAt =>
        isNested(value) && isView(value.children.head) && value.children.tail.forall(isFlat)
      case _ => false
    }
    def isFlat(value: Expression) = !isNested(value) && isPlain(value)
    def isPlain(value: Expression): Boolean = value match {
      case column: Attribute => !views.contains(column)
      case _: IsNull | _: IsNotNull | _: Size | _: Count | _: Murmur3Hash | _: XxHash64 =>
        value.children.forall(part => isView(part) || isPlain(part))
      case _: GetStructField | _: GetArrayItem | _: GetMapValue | _: ElementAt | _: ArrayContains
          if isView(value.children.head) =>
        !isNested(value) && value.children.tail.forall(isFlat)
      case fields: GetArrayStructFields if isView(fields.child) => !isNestedType(fields.field.dataType)
      case aggregate: AggregateExpression => (aggregate.aggregateFunction +: aggregate.filter.toSeq).forall(isPlain)
      case _ => value.children.forall(isPlain)
    }
    above match {
      case (filter: FilterExec) :: rest => isPlain(filter.condition) && within(views, rest)
      case (project: ProjectExec) :: rest =>
        val (passed, others) = project.projectList.partition(isView)
        others.forall(isPlain) && within(AttributeSet(passed.map(_.toAttribute)), rest)
      case (generate: GenerateExec) :: rest =>
        val kept = AttributeSet(generate.requiredChildOutput.filter(views.contains))
        generate.generator match {
          case items: ExplodeBase if isView(items.child) => within(kept ++ nested(generate.generatorOutput), rest)
          case other => isPlain(other) && within(kept, rest)
        }
      case (aggregate: HashAggregateExec) :: _ =>
        (aggregate.groupingExpressions ++ aggregate.aggregateExpressions).forall(isPlain)
      // Generated code writes its result out as rows, in which a null has no value.
      case _ => !above.headOption.exists(_.isInstanceOf[CodegenSupport])
    }
  }

  private def nested(columns: Seq[Attribute]) = AttributeSet(columns.filter(isNested))

  private def isNested(value: Expression): Boolean = isNestedType(value.dataType)

  private def isNestedType(dataType: DataType) = SqlColumnLayout.of(dataType).forall(_.kind.isNested)
}
