package dev.firesteel.sql.plan

import dev.firesteel.conf.Settings
import dev.firesteel.sql.program.Unsupported
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike

/** Puts the native scan above each of our caches, in the place of as many of Spark's operators as it can run.
  *
  * The cache tells Spark's planner that it gives only rows, since unions, Python functions and other plugins all plan
  * differently above a scan that offers vectors. This rule runs when they are done.
  *
  * @param declined hears of each filter or aggregate that stays in Spark, and of what it has that keeps it there
  */
private[firesteel] final class NativeScans(declined: (SparkPlan, String) => Unit) extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = if (conf.wholeStageEnabled) rewrite(plan, Nil) else plan

  private def isOn: Boolean = Settings.NativeScan.in(conf.getConfString(_, null))

  /** `above` holds the plan's ancestors, the nearest first. */
  private def rewrite(plan: SparkPlan, above: List[SparkPlan]): SparkPlan = plan match {
    case _: NativeScanExec => plan
    case arrow: ArrowBatchesExec if arrow.columns.isEmpty => rewrite(arrow.beforeNativeScan, above)
    case _ =>
      val native = chainEndingAt(plan) match {
        case Some(chain) if isOn => topK(chain, above).orElse(Some(new RowScans(chain, above, declined).longest))
        case Some(chain) => Some(new RowScans(chain, above, declined).decoding)
        case None => if (isOn) aggregate(plan, above) else None
      }
      native.getOrElse(plan.mapChildren(rewrite(_, plan :: above)))
  }

  private def topK(chain: Chain, above: List[SparkPlan]): Option[SparkPlan] =
    TopK.of(chain.top, above).flatMap(top => Unsupported.attempt(chain.topK(top)).toOption).map(scanOf)

  private def aggregate(plan: SparkPlan, above: List[SparkPlan]): Option[SparkPlan] = plan match {
    case PartialAggregate(partial, input) if Chain.endingAt(input).isEmpty =>
      val own = if (partial.child eq input) List(partial) else List(partial.child, partial)
      if (above.headOption.exists(_.isInstanceOf[ShuffleExchangeLike]))
        Unions.below(input, own).map(_.mapChildren(rewrite(_, above)))
      else None
    case PartialAggregate(partial, input) =>
      chainEndingAt(input).flatMap { chain =>
        Unsupported.attempt(chain.aggregate(withInput(partial, input, chain.top))) match {
          case Left(obstacle) =>
            declined(chain.table.scan, obstacle)
            None
          // Spark's operator may have promised sorted groups to the one above.
          case Right(pipeline)
              if partial.outputOrdering.nonEmpty && !above.headOption.exists(_.isInstanceOf[ShuffleExchangeLike]) =>
            Some(SortExec(partial.outputOrdering, global = false, scanOf(pipeline)))
          case Right(pipeline) => Some(scanOf(pipeline))
        }
      }
    case _ =>
      OneStepAggregate
        .halved(plan)
        .flatMap(last => aggregate(last.child, last :: above).map(first => last.withNewChildren(Seq(first))))
  }

  /** The small sides of its joins are planned too. */
  private def chainEndingAt(plan: SparkPlan) =
    Chain.endingAt(plan).map(chain => if (chain.smallSides.isEmpty) chain else chain.mapSmallSides(rewrite(_, Nil)))

  private def withInput(partial: BaseAggregateExec, old: SparkPlan, input: SparkPlan) =
    (if (partial.child eq old) Chain.withInput(partial, input) else partial.mapChildren(Chain.withInput(_, input)))
      .asInstanceOf[BaseAggregateExec]

  private def scanOf(pipeline: Pipeline) =
    NativeScanExec(pipeline, pipeline.subqueries, supportsColumnar = false, pipeline.inputs)
}
