package dev.firesteel.monitor.ledger

import java.lang.ref.WeakReference

import dev.firesteel.monitor.repeats.RddSteps
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel
import org.apache.spark.storage.memory.firesteel.CoreInternals

/** An RDD or a DataFrame that is marked for caching. */
private[firesteel] trait PersistedData {
  def isDataFrame: Boolean
  def isAutomatic: Boolean = false

  /** Whether its partitions are bytes, and so native if there is a pool, even at a level that asks for objects. */
  def isEncoded: Boolean
  def givenName: Option[String]
  def description: String

  /** Without its sources. */
  def plainDescription: String = description
  def level: StorageLevel
  def columns: Seq[String]

  /** Alike for the caches that one line makes in a loop. */
  def shape: String

  /** Alike for those that are made from the same kinds of table. */
  def ancestry: String = ""

  def isLocalCheckpoint: Boolean

  /** Notes its name and level, since the program may drop it before anyone asks. */
  def remember(): Unit = ()

  // These take Spark's locks, so they are never called under the ledger's.
  def isAlsoCheckpointed: Boolean
  def stepKeys: Seq[String]
  def changedSources(sinceMillis: Long): Seq[String]
  def release(): Unit
}

/** It holds the RDD weakly, so that Spark still frees one that the program has dropped. */
private[firesteel] final class PersistedRdd(persisted: RDD[_], steps: RddSteps) extends PersistedData {
  private val id = persisted.id
  private val reference = new WeakReference[RDD[_]](persisted)
  @volatile private var lastName = Option(persisted.name)
  @volatile private var lastLevel = StorageLevel.NONE

  override val description: String = s"${persisted.getClass.getSimpleName}[$id]"
  override val shape: String = persisted.getClass.getName + CoreInternals.recordClass(persisted)

  override def isDataFrame: Boolean = false
  override def isEncoded: Boolean = false
  override def columns: Seq[String] = Nil

  override def givenName: Option[String] = {
    remember()
    lastName
  }

  override def level: StorageLevel = {
    remember()
    lastLevel
  }

  override def remember(): Unit = for (live <- rdd) {
    lastName = Option(live.name)
    if (live.getStorageLevel.isValid) lastLevel = live.getStorageLevel
  }

  override def isLocalCheckpoint: Boolean = rdd.exists(CoreInternals.isLocalCheckpoint)
  override def isAlsoCheckpointed: Boolean = !isLocalCheckpoint && rdd.exists(_.isCheckpointed)
  override def stepKeys: Seq[String] = steps.keysOf(id)
  override def changedSources(sinceMillis: Long): Seq[String] = rdd.toList.flatMap(ChangedSources.under(_, sinceMillis))
  override def release(): Unit = rdd.foreach(_.unpersist(blocking = false))

  private def rdd: Option[RDD[_]] = Option[RDD[_]](reference.get)
}

/** What findings need of a released DataFrame. Its plan would keep its rows, shuffles and broadcasts alive. */
private[firesteel] final class ReleasedDataFrame(was: PersistedData) extends PersistedData {
  override val isAutomatic: Boolean = was.isAutomatic
  override val isEncoded: Boolean = was.isEncoded
  override val givenName: Option[String] = was.givenName
  override val description: String = was.description
  override val plainDescription: String = was.plainDescription
  override val level: StorageLevel = was.level
  override val columns: Seq[String] = was.columns
  override val shape: String = was.shape
  override val ancestry: String = was.ancestry

  override def isDataFrame: Boolean = true
  override def isLocalCheckpoint: Boolean = false
  override def isAlsoCheckpointed: Boolean = false
  override def stepKeys: Seq[String] = Nil
  override def changedSources(sinceMillis: Long): Seq[String] = Nil
  override def release(): Unit = ()
}
