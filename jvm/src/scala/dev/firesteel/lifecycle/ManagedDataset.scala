package dev.firesteel.lifecycle

import scala.annotation.tailrec

import dev.firesteel.util.{Foreign, Lack}
import org.apache.commons.lang3.reflect.ConstructorUtils
import org.apache.spark.NarrowDependency
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.Dataset
import org.apache.spark.sql.catalyst.plans.logical.{CTERelationRef, LeafNode, LocalRelation, OneRowRelation, Range}
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, InMemoryFileIndex, LogicalRelation}
import org.apache.spark.sql.execution.{ExternalRDD, LogicalRDD, SQLExecution}
import org.apache.spark.storage.StorageLevel

private[firesteel] final class ManagedDataset[T](
    data: Dataset[T],
    releaser: CacheReleaser,
    lookup: CacheLookup,
    manage: Dataset[T] => ManagedData[Dataset[T]]
) extends ManagedData[Dataset[T]](releaser, lookup) {
  import ManagedDataset._

  override protected def persist(level: Option[StorageLevel]): Unit = level.fold[Any](data.persist())(data.persist(_))
  override protected def fill(): Unit = data.count()

  // A Dataset that has been run keeps its plan, and would pass the cache by.
  override protected def result: Dataset[T] = data.as(data.encoder)

  /** The new plan is the RDD of the old one. That RDD keeps its lineage, so Spark can compute a lost partition again. */
  override protected def cut: (ManagedData[Dataset[T]], Option[Lack]) = obstacle match {
    case Some(cause) => (this, Some(Lack(s"its plan cannot be cut: $cause", ByCheckpoint)))
    case None =>
      val own = result
      val rows = SQLExecution.withNewExecutionId(own.queryExecution, None)(own.queryExecution.toRdd)
      // Spark keeps both of these to itself, and `checkpoint` is made of them.
      val leaves = Foreign(LogicalRDD)
      val isCheckpoint = if (leaves.responds("fromDataset$default$4")) Seq(false) else Nil
      val leaf = leaves.applyDynamic("fromDataset")(Seq[Any](rows, own, false) ++ isCheckpoint: _*).own
      val next = ConstructorUtils.invokeConstructor(own.getClass, own.sparkSession, leaf, own.encoder)
      val chain = Lack("no shuffle ends the chain of its rounds, so each task carries them all", ByCheckpoint)
      (manage(next), Some(chain).filter(_ => isDeeper(List(rows), MostSteps)))
  }

  /** A cut plan no longer follows its sources, so they must be such that Spark's plan would not either. */
  private def obstacle: Option[String] = {
    val followed = data.queryExecution.analyzed.collectWithSubqueries { case leaf: LeafNode if !isFixed(leaf) => leaf }
    if (followed.nonEmpty) Some("it reads a table, whose changes it must show")
    else Some("it is not deterministic").filterNot(_ => data.queryExecution.withCachedData.deterministic)
  }
}

private object ManagedDataset {
  private val ByCheckpoint = "Set a checkpoint directory, and call checkpoint() on it every few rounds."

  /** Of RDDs in one task. A few hundred overflow the stack as the task is serialized. */
  private final val MostSteps = 100

  private def isFixed(leaf: LeafNode) = leaf match {
    case _: LocalRelation | _: Range | _: OneRowRelation | _: LogicalRDD | _: ExternalRDD[_] | _: CTERelationRef => true
    case table: LogicalRelation if table.catalogTable.isEmpty =>
      Some(table.relation)
        .collect { case files: HadoopFsRelation => files.location.getClass }
        .contains(classOf[InMemoryFileIndex])
    case _ => false
  }

  @tailrec private def isDeeper(rdds: List[RDD[_]], steps: Int): Boolean = rdds.nonEmpty && (steps == 0 || {
    val parents: List[RDD[_]] =
      rdds.flatMap(_.dependencies).filter(_.isInstanceOf[NarrowDependency[_]]).map(_.rdd: RDD[_])
    isDeeper(parents.distinct, steps - 1)
  })
}
