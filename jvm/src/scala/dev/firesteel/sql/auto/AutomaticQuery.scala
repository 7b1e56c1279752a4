package dev.firesteel.sql.auto

import scala.util.Try

import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.execution.{CommandExecutionMode, QueryExecution, SQLExecution, SparkPlan}

/** A query that repeats a costly result. It chooses its plan as it starts to run, so that no check can go stale.
  *
  * @param own the plan that Spark has made for it
  */
private[auto] final class AutomaticQuery(val shape: Shape, val own: AdaptiveSparkPlanExec, caches: AutomaticCaches) {
  import AutomaticQuery._

  private val session = own.context.session
  private val record = caches.record
  @volatile private var choice = Option.empty[Choice]

  /** Spark's own plan may have settled a table's snapshot or a setting. So one that runs later must find all as it was. */
  private val isImmediate = isAboutToRun(own.context.qe)
  private val plannedVersion = if (isImmediate || shape.traits.isFixedByPlanning) None else version

  /** What has run, or will unless a result is kept. */
  def plan: SparkPlan = choice.fold[SparkPlan](own)(_.plan)

  def servedKeys: Set[String] = choice.toList.flatMap(_.reads.places).map(_._1.key).toSet

  /** A second action runs the same plan, as in Spark, unless it would see more of that plan's partitions. */
  def planFor(sight: Sight): SparkPlan = synchronized {
    if (choice.isEmpty) {
      isChoosing.set(true)
      try choice = Some(choose(sight))
      finally isChoosing.set(false)
    }
    val allowed = Use.servable(shape, sight).map(_.shape).toSet
    if (choice.get.reads.places.forall(read => allowed(read._1.shape))) plan else own
  }

  /** For `explain()`. */
  def description: String = {
    val reads = choice.fold(Reads.topmost(Use.servable(shape, Sight.Collected))(caches.known(session, _)))(_.reads)
    val named = reads.caches.map(kept => kept.name + kept.site.fold("")(", kept at " + _))
    val costly = Use.in(shape, Sight.Collected).filter(use => record.isCostly(use.key))
    if (named.nonEmpty) named.mkString("reads ", "; ", "")
    else costly.sortBy(_.obstacle.nonEmpty).headOption.fold("reads nothing")(unread)
  }

  private def version = Try(Kept.versionOf(shape, session)).toOption

  private def unread(use: Use) = {
    val (name, lately) =
      (PlanNames.describe(use.shape.plan), record.notesOf(use.key).obstacle.filter(_ => choice.nonEmpty))
    use.obstacle.orElse(record.objection(use.key)).orElse(lately) match {
      case Some(reason) => s"does not keep $name, since $reason"
      case None => if (choice.isEmpty) s"will keep $name" else s"has not kept $name"
    }
  }

  private def choose(sight: Sight): Choice = {
    val isAsPlanned = isImmediate || plannedVersion.nonEmpty && plannedVersion == version
    val uses = if (isAsPlanned) Use.servable(shape, sight) else Nil
    val found = Reads.topmost(uses)(caches.current(session, _))
    val reads = found.under(made(uses, found))
    val planned = if (reads.isEmpty) None else Try(planOf(reads)).toOption
    if (planned.nonEmpty) reads.caches.foreach(_.read())
    planned.fold(Choice(own, Reads.None))(Choice(_, reads))
  }

  private def made(uses: Seq[Use], found: Reads): Reads = {
    // Above a cache, only the time that a query has taken with that cache counts.
    val costly = uses.filter { use =>
      !found.cover(use) && record.isCostly(use.key) && (!found.areBelow(use) || record.notesOf(use.key).ranOnCache)
    }
    // One fill that fails is enough for a query to pay for.
    var hasFailed = false
    Reads.topmost(costly) { use =>
      val wanted = uses.filter(_.key == use.key).flatMap(_.columns).toSet
      val isTried = !hasFailed && record.objection(use.key).isEmpty
      // The query may have this result twice, and have just kept it for the other place.
      val kept = caches.current(session, use).orElse(if (isTried) caches.keep(session, use, wanted) else None)
      hasFailed ||= isTried && record.notesOf(use.key).refusal.nonEmpty
      kept
    }
  }

  private def planOf(reads: Reads): SparkPlan =
    session.sessionState.executePlan(reads.in(shape), CommandExecutionMode.SKIP).executedPlan match {
      // With the query's own context, it shows in the SQL tab as it changes.
      case adaptive: AdaptiveSparkPlanExec => adaptive.copy(context = own.context)
      case other => other
    }
}

private[auto] object AutomaticQuery {

  /** Whether this thread plans a fill, or a query that reads one. */
  val isChoosing: ThreadLocal[Boolean] = ThreadLocal.withInitial[Boolean](() => false)

  private final case class Choice(plan: SparkPlan, reads: Reads)

  /** Spark Connect plans a query just before it begins an execution for it. */
  private def isAboutToRun(query: QueryExecution) = {
    val execution = Option(query.sparkSession.sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY))
    execution.exists(id => SQLExecution.getQueryExecution(id.toLong) eq query) ||
    new Throwable().getStackTrace.exists(_.getClassName.endsWith(".SparkConnectPlanExecution"))
  }
}
