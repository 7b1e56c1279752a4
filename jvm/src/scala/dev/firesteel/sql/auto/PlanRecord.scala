package dev.firesteel.sql.auto

import dev.firesteel.conf.Settings
import dev.firesteel.sql.Owners
import dev.firesteel.store.files.FolderPlace
import dev.firesteel.util.{LineageStep, LruMap, Repeat, RepeatCounter}
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan}
import org.apache.spark.sql.execution.QueryExecution

/** A result that is computed again and again.
  *
  * @param isAutomatic whether a session that has computed it caches automatically
  * @param obstacle why it is not, or would not be, kept that way
  * @param isTotal whether it is one row of totals, which nobody would cache
  */
private[firesteel] final case class RepeatedPlan(
    repeat: Repeat,
    isAutomatic: Boolean,
    obstacle: Option[String],
    isTotal: Boolean
)

/** The driver's record of the results that queries have computed, and of which are worth keeping. It holds no plan.
  *
  * @param leastSeconds of task time, which a result must have cost
  */
private[firesteel] final class PlanRecord(leastSeconds: Double) {
  import PlanRecord._

  private val counter = new RepeatCounter
  private val notes = new LruMap[String, Notes](MostPlans)

  /** Of a query that has succeeded.
    *
    * @param action the method that ran it
    * @param filled the plans of the users' caches that it has filled
    */
  def observe(query: QueryExecution, action: String, filled: Seq[LogicalPlan], run: Run): Unit = {
    val automatic = Some(query.executedPlan).collect { case chosen: AutomaticExec => chosen.query }
    val isOn = Settings.Automatic.in(query.sparkSession.sessionState.conf.getConfString(_, null))
    val root = automatic.map(_.shape).orElse(if (query.logical.isStreaming) None else Shapes.of(query.withCachedData))
    val served = automatic.fold(Set.empty[String])(_.servedKeys)
    // Nobody can cache the result of `count()`.
    val own = root.toList.flatMap(Use.in(_, Sight.Collected)).filterNot(isCount(_, root, action))
    val ofFills = filled.flatMap(Shapes.of).flatMap(Use.in(_, Sight.Full("cache()")))
    // A query that stops early says nothing of what the whole takes.
    val computed =
      own.filter(use => use.sight != Sight.Limited || Sight.givesGroups(use.shape)).filterNot(isIn(served)) ++
        ofFills.filterNot(use => (use.shape :: use.above).dropRight(1).exists(part => counter.isCached(part.key)))
    val bytes = root.fold(Double.NaN)(_.traits.bytes)
    val keepsFiles = FolderPlace.in(query.sparkSession.sessionState.conf.getConfString(_, null)).nonEmpty
    val owner = Some(Owners.of(query.sparkSession))
    for ((_, uses) <- computed.filterNot(keepsFiles && isPlainFiles(_)).groupBy(_.key)) {
      val share = Some(uses.head.shape.traits.bytes / bytes).filter(part => part > 0 && part < 1).getOrElse(1.0)
      val sources = uses.head.shape.traits.sources.flatMap(_.roots.take(1)).map(_.toString).toSet
      val steps =
        uses.map(use => LineageStep(use.key, use.above.headOption.map(_.key), describe(use), run.site, owner, sources))
      counter.observe(steps, 1, run.taskSeconds * share)
      val unseen =
        Some("adaptive execution is off").filterNot(_ => query.sparkSession.sessionState.conf.adaptiveExecutionEnabled)
      change(uses.head.key)(
        _.after(uses, run.copy(taskSeconds = run.taskSeconds * share), isOn, unseen, served.nonEmpty)
      )
    }
  }

  /** A user has cached these plans, whose keys [[PlanRecord.keysOf]] gives. */
  def markCached(keys: Seq[String]): Unit = counter.markCached(keys)

  def repeated(leastRuns: Int): Seq[RepeatedPlan] = counter.found(leastRuns, leastSeconds).map { repeat =>
    val own = notesOf(repeat.step.key)
    RepeatedPlan(repeat, own.isAutomatic, own.refusal.orElse(own.obstacle), own.isTotal)
  }

  /** Notes that a query with this result has been planned, and tells whether one was before. */
  private[auto] def plan(key: String): Boolean = change(key)(_.copy(isPlanned = true)).isPlanned

  private[auto] def notesOf(key: String): Notes = synchronized(notes.getOrDefault(key, Notes()))

  private[auto] def isCostly(key: String): Boolean = notesOf(key).taskSeconds >= leastSeconds

  /** Why a costly result is not kept now, if that is so. */
  private[auto] def objection(key: String): Option[String] = {
    val own = notesOf(key)
    own.refusal.orElse {
      if (own.wholeRuns >= own.patience || own.runs >= own.patience * FilteredRuns) None
      else if (own.patience > 1) Some("it was kept before, but had to go before it had paid")
      else Some("each query so far has needed only some of its rows")
    }
  }

  private[auto] def kept(key: String): Unit = counter.markCached(Seq(key))

  /** It is not tried again. */
  private[auto] def refuse(key: String, reason: String): Unit = change(key)(_.copy(refusal = Some(reason)))

  private[auto] def putOff(key: String, reason: String): Unit = change(key)(_.copy(obstacle = Some(reason)))

  /** One that has not paid must prove itself for twice as long before it is kept again. */
  private[auto] def dropped(key: String, hasPaid: Boolean): Unit = {
    counter.markCached(Seq(key), isCached = false)
    if (!hasPaid) change(key)(own => own.copy(runs = 0, wholeRuns = 0, patience = math.min(own.patience * 2, 1024)))
  }

  /** Returns the notes as they were. */
  private def change(key: String)(by: Notes => Notes): Notes = synchronized {
    val before = notesOf(key)
    notes.put(key, by(before))
    before
  }
}

private[firesteel] object PlanRecord {
  private final val MostPlans = 10000

  /** Runs under a filter that count for as much as one that needed every row. */
  private final val FilteredRuns = 3

  /** What one query took, and the line that ran it. */
  final case class Run(taskSeconds: Double, wallSeconds: Double, site: Option[String])

  /** @param patience how many runs it must have had to be kept
    * @param taskSeconds the most that a run has taken, since one that counts rows may skip most of the work
    * @param areColumnsFixed whether every run has used the same `columns`
    * @param ranOnCache whether a run has read an automatic cache. Those before it no longer count for `taskSeconds`.
    * @param refusal why it is never kept
    * @param obstacle why it was not kept the last time
    */
  private[auto] final case class Notes(
      isPlanned: Boolean = false,
      runs: Int = 0,
      wholeRuns: Int = 0,
      patience: Int = 1,
      taskSeconds: Double = 0,
      wallSeconds: Double = 0,
      columns: Set[Int] = Set.empty,
      areColumnsFixed: Boolean = true,
      ranOnCache: Boolean = false,
      isAutomatic: Boolean = false,
      isTotal: Boolean = false,
      refusal: Option[String] = None,
      obstacle: Option[String] = None
  ) {
    def after(uses: Seq[Use], run: Run, isOn: Boolean, unseen: Option[String], isOnCache: Boolean): Notes = {
      val able = uses.filter(_.obstacle.isEmpty)
      val used = able.flatMap(_.columns).toSet
      copy(
        isPlanned = true,
        runs = runs + 1,
        wholeRuns = wholeRuns + (if (uses.exists(_.isWhole)) 1 else 0),
        taskSeconds = if (isOnCache && !ranOnCache) run.taskSeconds else math.max(taskSeconds, run.taskSeconds),
        wallSeconds = wallSeconds + run.wallSeconds,
        columns = columns ++ used,
        areColumnsFixed = areColumnsFixed && (runs == 0 || used == columns),
        ranOnCache = ranOnCache || isOnCache,
        isAutomatic = isAutomatic || isOn,
        isTotal = uses.head.shape.plan.isInstanceOf[Aggregate] && uses.head.shape.plan.maxRows.contains(1L),
        obstacle = if (able.isEmpty) uses.head.obstacle else unseen.orElse(obstacle.filter(_ => isOn))
      )
    }
  }

  /** Of the results that a cache of this plan stands in for. */
  def keysOf(plan: LogicalPlan): Seq[String] =
    Shapes.of(plan).toList.flatMap(Use.in(_, Sight.Collected)).filter(_.above.isEmpty).map(_.key)

  private def isIn(served: Set[String])(use: Use) = (use.shape :: use.above).exists(part => served(part.key))

  /** The file cache serves those, or its row in the report says why not. */
  private def isPlainFiles(use: Use) =
    !use.shape.traits.hasWork && use.shape.traits.sources.exists(_.isInstanceOf[Source.Files])

  private def isCount(use: Use, root: Option[Shape], action: String) =
    action == "count" && root.contains(use.shape) && use.shape.plan.isInstanceOf[Aggregate]

  private def describe(use: Use) = PlanNames.describe(use.shape.plan)
}
