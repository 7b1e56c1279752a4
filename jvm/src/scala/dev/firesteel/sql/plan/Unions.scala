package dev.firesteel.sql.plan

import scala.annotation.tailrec

import dev.firesteel.sql.program.Effects
import org.apache.spark.sql.catalyst.expressions.Alias
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning
import org.apache.spark.sql.execution.{ProjectExec, SparkPlan, UnionExec}

/** A union only lists its inputs' partitions, so what works on one partition at a time can run in each input instead. */
private[plan] object Unions {

  /** @param above the operators that stand on `input`, from below. They run on each input that leads to a cache too. */
  @tailrec def below(input: SparkPlan, above: List[SparkPlan]): Option[UnionExec] = input match {
    case union: UnionExec
        if union.children.size > 1 && union.outputPartitioning.isInstanceOf[UnknownPartitioning] && union.children
          .exists(leadsToCache) =>
      Some(
        UnionExec(
          union.children.map(branch =>
            above.foldLeft(renamed(branch, union))((child, operator) => Chain.withInput(operator, child))
          )
        )
      )
    case _ if Chain.isLink(input) && input.expressions.forall(Effects.mayMove) =>
      below(Chain.inputOf(input), input :: above)
    case _ => None
  }

  @tailrec private def leadsToCache(plan: SparkPlan): Boolean =
    CachedTable.unapply(plan).nonEmpty || (Chain.isLink(plan) || plan.isInstanceOf[UnionExec]) && leadsToCache(
      Chain.inputOf(plan)
    )

  private def renamed(branch: SparkPlan, union: UnionExec): SparkPlan = {
    val columns = branch.output.zip(union.output).map { case (own, wanted) =>
      if (own.exprId == wanted.exprId) own else Alias(own, wanted.name)(wanted.exprId)
    }
    // A union of one keeps what the whole one did: every column of its input is computed for every row.
    ProjectExec(columns, UnionExec(Seq(branch)))
  }
}
