package dev.firesteel.sql.plan

import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, NamedExpression}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}
import org.apache.spark.sql.types.DecimalType

/** From 4.3, Spark joins the halves of an aggregate that needs no shuffle between them. The scan can run only the first. */
private[plan] object OneStepAggregate {

  /** The final half, with the partial one as its child. */
  def halved(plan: SparkPlan): Option[BaseAggregateExec] = Some(plan).collect {
    case whole: HashAggregateExec if maySplit(whole) =>
      halves(whole)(whole.copy(_, false, whole.numShufflePartitions, _, _, _, _, _, _))
    // With keys, it promises sorted groups.
    case whole: SortAggregateExec if maySplit(whole) && whole.groupingExpressions.isEmpty =>
      halves(whole)(whole.copy(_, false, whole.numShufflePartitions, _, _, _, _, _, _))
  }

  private def maySplit(whole: BaseAggregateExec) =
    !whole.isStreaming && whole.requiredChildDistributionExpressions.nonEmpty && whole.aggregateExpressions.forall {
      step => step.mode == Complete && !step.isDistinct && mergesExactly(step.aggregateFunction)
    }

  /** Merging into an empty buffer can overflow a variance. A sum of 38 digits may overflow as it leaves a buffer. */
  private def mergesExactly(function: AggregateFunction) = function match {
    case _: CentralMomentAgg | _: PearsonCorrelation | _: Covariance => false
    case _: Sum | _: Average =>
      function.aggBufferAttributes.map(_.dataType).forall {
        case decimal: DecimalType => decimal.precision < DecimalType.MAX_PRECISION
        case _ => true
      }
    case _ => true
  }

  private def halves(whole: BaseAggregateExec)(make: Make): BaseAggregateExec = {
    val (steps, keys) = (whole.aggregateExpressions, whole.groupingExpressions.map(_.toAttribute))
    val functions = steps.map(_.aggregateFunction)
    val first = make(
      None,
      whole.groupingExpressions,
      steps.map(_.copy(mode = Partial)),
      functions.flatMap(_.aggBufferAttributes),
      0,
      keys ++ functions.flatMap(_.inputAggBufferAttributes),
      whole.child
    )
    val second = make(
      whole.requiredChildDistributionExpressions,
      keys,
      steps.map(_.copy(mode = Final, filter = None)),
      whole.aggregateAttributes,
      keys.size,
      whole.resultExpressions,
      first
    )
    second.copyTagsFrom(whole)
    second
  }

  private type Make = (
      Option[Seq[Expression]],
      Seq[NamedExpression],
      Seq[AggregateExpression],
      Seq[Attribute],
      Int,
      Seq[NamedExpression],
      SparkPlan
  ) => BaseAggregateExec
}
