package dev.firesteel.sql.plan

import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.expressions.aggregate.Partial
import org.apache.spark.sql.execution.aggregate._
import org.apache.spark.sql.execution.{SortExec, SparkPlan}

/** Finds the partial half of an aggregate, and its input apart from the sort that Spark's operator may need. */
private[plan] object PartialAggregate {
  def unapply(plan: SparkPlan): Option[(BaseAggregateExec, SparkPlan)] = plan match {
    case top: SortAggregateExec if isPartial(top) =>
      top.child match {
        case sort: SortExec if isByKeys(sort, top) => Some((top, sort.child))
        case input => Some((top, input))
      }
    case top: HashAggregateExec if isPartial(top) => Some((top, top.child))
    case top: ObjectHashAggregateExec if isPartial(top) => Some((top, top.child))
    case _ => None
  }

  /** With no function, only the lack of a required distribution tells it from the final half. */
  private def isPartial(top: BaseAggregateExec) = {
    val (keys, buffers) = top.resultExpressions.splitAt(top.groupingExpressions.size)
    val bufferTypes = top.aggregateExpressions.flatMap(_.aggregateFunction.aggBufferAttributes).map(_.dataType)
    // A function that the planner has copied has other attributes for its buffer, and Spark goes by their places.
    val givesBuffers = buffers.forall(_.isInstanceOf[Attribute]) && buffers.map(_.dataType) == bufferTypes
    val givesKeys = keys.corresponds(top.groupingExpressions)(_ semanticEquals _.toAttribute)
    top.requiredChildDistributionExpressions.isEmpty && givesKeys && givesBuffers &&
    top.aggregateExpressions.forall(function => function.mode == Partial && !function.isDistinct)
  }

  private def isByKeys(sort: SortExec, top: BaseAggregateExec) =
    !sort.global && top.groupingExpressions.nonEmpty && sort.sortOrder.size == top.groupingExpressions.size
}
