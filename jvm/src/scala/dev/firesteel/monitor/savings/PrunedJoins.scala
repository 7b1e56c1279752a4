package dev.firesteel.monitor.savings

import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.catalyst.plans.{Inner, LeftAnti, LeftOuter, LeftSemi, RightOuter}
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.ShuffledJoin
import org.apache.spark.sql.execution.{FileSourceScanExec, SortExec, SparkPlan}
import org.apache.spark.sql.types.DataType

/** With fewer columns, a side of a join can look small enough for Spark to broadcast it. */
private[savings] object PrunedJoins {
  import PlanParts._

  /** The sorts and shuffles that a query of only the `wanted` columns would not have needed. */
  def sparedBy(join: ShuffledJoin, wanted: AttributeSet): Seq[SparkPlan] = {
    def fits(side: SparkPlan, columns: AttributeSet) =
      bytesOf(side, columns).exists(_ <= join.conf.autoBroadcastJoinThreshold.toDouble)
    val sides = join.joinType match {
      case Inner => Seq(join.right -> join.left, join.left -> join.right)
      case LeftOuter | LeftSemi | LeftAnti => Seq(join.right -> join.left)
      case RightOuter => Seq(join.left -> join.right)
      case _ => Nil
    }
    // A side that fitted whole was shuffled for another reason, such as a hint.
    sides
      .collectFirst {
        case (small, other) if fits(small, wanted ++ join.references) && !fits(small, small.outputSet) => other
      }
      .fold(Seq.empty[SparkPlan])(movesInto)
  }

  /** As Spark's planner guesses it: the files' size, times these columns' share of a row. */
  private def bytesOf(side: SparkPlan, columns: AttributeSet): Option[Double] = {
    def width(types: Seq[DataType]) = 8.0 + types.map(_.defaultSize).sum
    sourceOf(side).map { scan =>
      val kept = side.output.filter(columns.contains).map(_.dataType)
      countOf(scan, "filesSize") * width(kept) / width(scan.relation.schema.map(_.dataType))
    }
  }

  private def sourceOf(plan: SparkPlan): Option[FileSourceScanExec] = (plan, inputsOf(plan)) match {
    case (scan: FileSourceScanExec, _) => Some(scan)
    case (_, Seq(input)) => sourceOf(input)
    case _ => None
  }

  private def movesInto(plan: SparkPlan): Seq[SparkPlan] = plan match {
    case _: Exchange => Seq(plan)
    case _: SortExec => plan +: inputsOf(plan).flatMap(movesInto)
    case _ => if (plan.expressions.isEmpty) inputsOf(plan).flatMap(movesInto) else Nil
  }
}
