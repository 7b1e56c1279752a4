package dev.firesteel.sql.auto

import scala.concurrent.duration._
import scala.util.control.NonFatal
import scala.util.{Failure, Success, Try}

import dev.firesteel.store.files.NotKept
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan

/** What automatic caching needs of the rest of the driver. */
private[firesteel] trait Surroundings {

  /** Lets the record catch up with the queries that have ended. */
  def awaitEvents(): Unit

  /** Whether every executor has a native pool. */
  def hasPool: Boolean

  /** How much one automatic cache may take of the executors' disks, if they have no pool. */
  def diskBytes: Long

  /** Called on the user's thread, before this plan's cache is listed. Returns the user's line. */
  def keeping(session: SparkSession, plan: LogicalPlan): Option[String]
}

/** Finds or makes the automatic cache for one use of a result. See docs/automatic.md. */
private[firesteel] final class AutomaticCaches(
    private[auto] val record: PlanRecord,
    results: KeptResults,
    clients: ClientSessions,
    private[auto] val surroundings: Surroundings
) {
  import AutomaticCaches._

  /** Without looking at its sources. */
  private[auto] def known(session: SparkSession, use: Use): Option[Kept] =
    results.find(session, use.key).filter(kept => kept.isFilled && kept.suits(use))

  /** If it has what a query on this use's own sources would get now. */
  private[auto] def current(session: SparkSession, use: Use): Option[Kept] = known(session, use).filter { kept =>
    val isRight = Try(Kept.versionOf(use.shape, session)).toOption.contains(kept.version)
    // Another DataFrame of the same files may have listed them at another time, and then this one stays.
    val isUsable = isRight && kept.isWhole
    if (!isUsable && (isRight || !kept.isCurrent || kept.reads.get > 1)) results.drop(kept)
    isUsable
  }

  /** Computes a costly result now, if it is worth keeping.
    *
    * @param wanted the columns that this query needs of it anywhere
    */
  private[auto] def keep(session: SparkSession, use: Use, wanted: Set[Int]): Option[Kept] = {
    val narrower = results.find(session, use.key)
    val isWider = narrower.forall(kept => kept.isFilled && !wanted.forall(kept.columns.contains))
    if (!isWider || record.objection(use.key).nonEmpty) None
    else
      Try(Kept.versionOf(use.shape, session)) match {
        case Failure(failure) =>
          record.putOff(use.key, reasonOf(failure, "its sources cannot be checked"))
          None
        case Success(version) =>
          narrower.foreach(results.remove)
          val notes = record.notesOf(use.key)
          val used = wanted ++ notes.columns ++ narrower.toList.flatMap(_.columns)
          // One query with changing values, as on a dashboard, will go on needing the same columns.
          val isOneQuery = narrower.isEmpty && notes.areColumnsFixed && wanted.nonEmpty && wanted == notes.columns
          try
            filled(
              session,
              use,
              version,
              if (isOneQuery) used.toSeq.sorted else KeptColumns.of(use.shape, used, session)
            )
          catch {
            case refusal: NotKept =>
              record.dropped(use.key, hasPaid = false)
              record.refuse(use.key, refusal.reason)
              None
          }
      }
  }

  private def filled(session: SparkSession, use: Use, version: String, chosen: => Seq[Int]): Option[Kept] = {
    val (columns, fill) =
      try {
        val columns = chosen
        val release: Runnable = () => results.find(session, use.key).foreach(results.drop)
        (columns, new Fill(session, use.shape, columns, surroundings.hasPool, current(session, _), release))
      } catch { case NonFatal(failure) => throw NotKept(reasonOf(failure, "it cannot be planned alone")) }
    val site = surroundings.keeping(session, fill.data.plan)
    val kept = new Kept(session, clients.current, use.shape, version, columns, fill.data, fill.shuffles, site)
    if (!kept.suits(use) || !results.add(kept)) None
    else
      try {
        fill.run((record.notesOf(use.key).wallSeconds * MostSlowdown).seconds + Grace)
        val bytes = fill.data.cachedRepresentation.computeStats().sizeInBytes
        if (!kept.isWhole || !surroundings.hasPool && bytes > surroundings.diskBytes) throw NotKept("it does not fit")
        // A source may have changed while it was read.
        kept.isFilled = kept.isCurrent
        if (kept.isFilled) record.kept(use.key)
        Some(kept).filter(_.isFilled)
      } finally if (!kept.isFilled) results.drop(kept)
  }
}

private object AutomaticCaches {

  /** A fill is given up once it has taken this many times all the queries before it, and a little more. */
  private final val MostSlowdown = 4
  private val Grace = 5.seconds

  private def reasonOf(failure: Throwable, otherwise: String) = failure match {
    case refusal: NotKept => refusal.reason
    case _ => s"$otherwise: ${failure.getClass.getSimpleName}"
  }
}
