package org.apache.spark.sql.execution.firesteel

import java.lang.ref.WeakReference

import org.apache.spark.annotation.Private
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.columnar.CachedBatchSerializer
import org.apache.spark.sql.execution.columnar.{CachedRDDBuilder, InMemoryRelation}
import org.apache.spark.sql.execution.datasources.{InMemoryFileIndex, NoopCache, PartitioningAwareFileIndex}
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd
import org.apache.spark.sql.execution.{CacheManager, CachedData, QueryExecution, SparkPlan}
import org.apache.spark.storage.StorageLevel
import org.apache.spark.storage.memory.firesteel.Seams

/** One entry of Spark SQL's cache manager. Only [[release]] takes a lock. */
@Private final class CachedFrame private[firesteel] (data: CachedData) {
  private val builder = data.cachedRepresentation.cacheBuilder

  def plan: LogicalPlan = data.plan
  def physicalPlan: SparkPlan = builder.cachedPlan
  def tableName: Option[String] = builder.tableName
  def level: StorageLevel = builder.storageLevel
  def serializer: CachedBatchSerializer = builder.serializer

  /** Empty until a query first needs it. */
  def rdd: Option[Int] = Option(SqlSeams.buffers.get(builder)).map(_.asInstanceOf[RDD[_]].id)

  def identity: CachedFrame.Identity = new CachedFrame.Identity(builder)

  def release(): Unit = session.sharedState.cacheManager.uncacheQuery(session, plan, false, false)

  def listAgain(index: PartitioningAwareFileIndex, options: Map[String, String]): PartitioningAwareFileIndex =
    new InMemoryFileIndex(session, index.rootPaths, options, None, NoopCache, None, None)

  private def session = builder.cachedPlan.session
}

@Private object CachedFrame {

  /** Tells entries apart without comparing their plans. */
  final class Identity private[firesteel] (private val builder: AnyRef) {
    def retired: Retired = new Retired(new WeakReference(builder))

    override def hashCode: Int = System.identityHashCode(builder)

    override def equals(other: Any): Boolean = other match {
      case that: Identity => builder eq that.builder
      case _ => false
    }
  }

  /** An entry that has left the cache manager, for as long as some query's plan still holds it. */
  final class Retired private[firesteel] (builder: WeakReference[AnyRef]) {
    def isGone: Boolean = builder.get == null

    /** The RDD that such a query has persisted since. */
    def refilled: Option[RDD[_]] =
      Option(builder.get).map(SqlSeams.buffers.get(_)).collect {
        case rdd: RDD[_] if rdd.getStorageLevel.isValid => rdd
      }
  }
}

/** Every private part of Spark SQL that Firesteel touches. */
@Private object SqlSeams {
  private val entries = Seams.field(classOf[CacheManager], "cachedData")
  private[firesteel] val buffers = Seams.field(classOf[CachedRDDBuilder], "_cachedColumnBuffers")

  def managerOf(session: SparkSession): CacheManager = session.sharedState.cacheManager

  /** The oldest first. */
  def framesOf(manager: CacheManager): Seq[CachedFrame] =
    entries.get(manager).asInstanceOf[IndexedSeq[CachedData]].reverse.map(new CachedFrame(_))

  /** The entry that a node of a plan scans, if it is such a node. */
  def identityOf(node: LogicalPlan): Option[CachedFrame.Identity] =
    Some(node).collect { case relation: InMemoryRelation => new CachedFrame.Identity(relation.cacheBuilder) }

  /** The query and the name of its action, if it succeeded. */
  def outcomeOf(event: SparkListenerSQLExecutionEnd): Option[(QueryExecution, String)] =
    Option(event.qe).filter(_ => event.executionFailure.isEmpty).map(_ -> event.executionName.getOrElse(""))
}
