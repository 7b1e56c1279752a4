package dev.firesteel.sql.program

import dev.firesteel.sql.program.Kernels._
import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, If, IsNotNull, Literal}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.types.{BooleanType, IntegerType}

/** A join of the scan's rows to a small side that Spark has broadcast. An outer join keeps the scan's rows.
  *
  * @param columns those of the small side
  */
private[firesteel] final case class BroadcastJoin(
    joinType: JoinType,
    keys: Seq[Expression],
    smallKeys: Seq[Expression],
    columns: Seq[Attribute],
    condition: Option[Expression]
)

/** Adds a join to a program: each row is looked up, and repeated for each of its matches.
  *
  * @param table its number among the program's joins
  */
private[program] final class JoinSteps(
    join: BroadcastJoin,
    table: Int,
    scope: Scope,
    steps: Steps,
    repeat: (Node, Boolean) => Node
) {
  private val keys = join.keys.map(scope.resolve)

  // Spark computes no key if the small side is empty, and the small side's keys are computed again here.
  require(!keys.exists(scope.wouldFail) && join.smallKeys.forall(Effects.isPure), "a key that may fail")
  require(
    join.keys.corresponds(join.smallKeys)((own, other) => own.dataType == other.dataType && isComparable(own.dataType)),
    "such keys"
  )

  private val probe = new Node(Operation.Probe(table, scope.nodesOf(keys)), "Ints", Int.MaxValue, Risks.None)
  private val count = new Node(Operation.Answer(probe, 1), "Ints", Int.MaxValue, Risks.None)
  private val isFound = not(isNull(probe))

  def add(): Unit = (join.joinType, join.condition) match {
    case (_: InnerLike, condition) =>
      expose(Kernels.add(probe, repeat(count, false)))
      for (
        whole <- condition.map(scope.resolve);
        part <- if (scope.wouldFail(whole)) Seq(whole) else Conjuncts.split(whole)
      )
        steps.filter(scope.nodesOf(Seq(part)).head)
    case (LeftOuter | RightOuter, None) => expose(Kernels.add(probe, repeat(count, true)))
    case (LeftSemi, None) => steps.filter(isFound)
    case (LeftAnti, None) => steps.filter(not(isFound))
    case (ExistenceJoin(exists), None) => define(exists, isFound)
    case (_, condition) => withCondition(condition.get)
  }

  /** A row's copies come one after another, so at the last it is known whether any has met the condition. */
  private def withCondition(condition: Expression): Unit = {
    val copy = repeat(count, join.joinType != LeftSemi)
    val row = Kernels.add(probe, copy)
    expose(row)
    val isMatch = IsNotNull(Computed(copy, IntegerType)("match"))
    val guarded = If(isMatch, scope.resolve(condition), Literal(false, BooleanType))
    val isOuter = join.joinType == LeftOuter || join.joinType == RightOuter
    // For the other kinds, Spark stops at a row's first match.
    require(isOuter || !scope.wouldFail(guarded), "a condition that may fail")
    val meets = isTrue(scope.nodesOf(Seq(guarded)).head)
    val metBefore = new Node(Operation.MetBefore(copy, meets), "Booleans", 0, Risks.None)
    steps.add(metBefore)
    val isLast = not(isTrue(less(Kernels.add(copy, exact(1)), count)))
    join.joinType match {
      case LeftSemi => steps.filter(and(meets, not(metBefore)))
      case LeftAnti => steps.filter(and(isLast, not(or(meets, metBefore))))
      case ExistenceJoin(exists) =>
        steps.filter(isLast)
        define(exists, or(meets, metBefore))
      case _ =>
        require(isOuter, "that kind")
        steps.filter(or(meets, and(isLast, not(metBefore))))
        expose(nullUnless(meets, row))
    }
  }

  private def expose(row: Node): Unit = for ((column, ordinal) <- join.columns.zipWithIndex)
    define(
      column,
      new Node(Operation.Fetch(table, ordinal, row), kindOf(column.dataType), boundOf(column.dataType), Risks.None)
    )

  private def define(column: Attribute, node: Node): Unit =
    scope.define(column, Computed(node, column.dataType)(column.toString))

  private def require(holds: Boolean, what: String): Unit = if (!holds) throw new Unsupported(s"a join with $what")
}
