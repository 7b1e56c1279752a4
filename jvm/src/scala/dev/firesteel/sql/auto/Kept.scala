package dev.firesteel.sql.auto

import java.security.PrivilegedAction
import java.util.concurrent.atomic.AtomicInteger

import scala.util.Try

import dev.firesteel.sql.files.{ReaderKey, TodaysTimes}
import dev.firesteel.store.files.{Digest, SharedConf}
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.SparkEnv
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.{Alias, Literal}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}
import org.apache.spark.sql.execution.CachedData
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.storage.{BlockId, RDDBlockId}

/** One automatic cache. It serves only the session that made it.
  *
  * @param columns the ordinal of each of its columns in the result that it keeps
  * @param client the id of its Thrift or Spark Connect session
  * @param shuffles whether computing it has a shuffle
  */
private[auto] final class Kept(
    val session: SparkSession,
    val client: Option[String],
    val shape: Shape,
    val version: String,
    val columns: Seq[Int],
    val data: CachedData,
    val shuffles: Boolean,
    val site: Option[String]
) {
  private val user = UserGroupInformation.getCurrentUser

  val reads: AtomicInteger = new AtomicInteger
  @volatile var lastUse: Long = System.nanoTime
  @volatile var isFilled: Boolean = false

  def read(): Unit = {
    reads.incrementAndGet()
    lastUse = System.nanoTime
  }

  def name: String = PlanNames.describe(shape.plan)
  def rdd: Option[RDD[_]] = SqlInternals.rddOf(data.cachedRepresentation.cacheBuilder)

  /** Spark's own plan would keep its shuffle for the next action on the same DataFrame. With none, it would read anew. */
  def suits(use: Use): Boolean = use.columns.forall(columns.contains) && (shuffles || use.sight == Sight.Blind)

  /** As the user who made it, since the sweep has a thread of its own. */
  def isCurrent: Boolean = {
    val now: PrivilegedAction[Try[String]] = () => Try(Kept.versionOf(shape, session))
    user.doAs(now).toOption.contains(version)
  }

  def isWhole: Boolean = rdd.exists { batches =>
    val blocks = Array.tabulate[BlockId](batches.getNumPartitions)(RDDBlockId(batches.id, _))
    SparkEnv.get.blockManager.master.getLocations(blocks).forall(_.nonEmpty)
  }

  /** Stands for a plan of its shape. A column that it lacks is one that the query does not need. */
  def inPlaceOf(plan: LogicalPlan): LogicalPlan = {
    val relation = data.cachedRepresentation.newInstance()
    val own = columns.zip(relation.output).toMap
    val restored = plan.output.zipWithIndex.map { case (column, place) =>
      val value = own.getOrElse(place, Literal(null, column.dataType))
      Alias(value, column.name)(column.exprId, column.qualifier, Some(column.metadata))
    }
    Project(restored, relation)
  }
}

private[auto] object Kept {

  /** Of all but the plan that can change a result's rows. It throws if that cannot be told. */
  def versionOf(shape: Shape, session: SparkSession): String = Digest.of(
    shape.traits.sources.map(_.version()).mkString,
    ReaderKey.ofSettingsIn(session.sessionState.conf),
    SharedConf.settingsOf(session.sparkContext.hadoopConfiguration).toList.sorted,
    UserGroupInformation.getCurrentUser.getUserName,
    if (shape.traits.readsTimes) System.currentTimeMillis / TodaysTimes.ZoneStepMillis else 0L
  )
}
