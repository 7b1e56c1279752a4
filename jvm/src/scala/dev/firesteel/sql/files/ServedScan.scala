package dev.firesteel.sql.files

import dev.firesteel.store.files.{FileCacheDriver, ListedFile}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.SparkPlan

/** One of Spark's scans, of a kind that the file cache can serve. */
private[firesteel] trait ServedScan {

  /** What stays in the plan, and reads the splits that are not kept. */
  def scan: SparkPlan

  /** For its row in the report. */
  def name: String
  def format: String

  /** Those of its columns that the query needs. */
  def ordinals: IndexedSeq[Int]

  /** Whether some of a filter can make its reader drop rows. */
  def isFiltered: Boolean

  /** The parts of the filter that its reader is offered, if they are not simply those of the filter above it. */
  def offered: Seq[Expression]

  /** Whether it matters that a reader may be given this conjunct, though it is not known to be safe. */
  def mayTake(conjunct: Expression): Boolean = false

  /** Whether it is known to be given no such conjunct. */
  def neverTakes(conjunct: Expression): Boolean = false

  private[files] def obstacle: Option[String]

  /** Before dynamic pruning. */
  private[files] def files: IndexedSeq[ListedFile]

  /** About how many partitions it has, given its files. */
  private[files] def partitions(files: IndexedSeq[ListedFile]): Int

  /** About the bytes that the query decodes for each byte of the files. */
  private[files] def decodedShare: Double

  /** Gives the sweeps what they need to check its files. */
  private[files] def introduceTo(driver: FileCacheDriver, files: IndexedSeq[ListedFile]): Unit

  /** @param current `scan`, as Spark's later rules have left it
    * @param withResults puts the results of subqueries in their place
    */
  private[files] def start(
      current: SparkPlan,
      driver: FileCacheDriver,
      withResults: Expression => Expression
  ): StartedScan[_]

  protected def executed(plan: SparkPlan): RDD[_] =
    if (plan.supportsColumnar) plan.executeColumnar() else plan.execute()
}
