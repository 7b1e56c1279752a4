package dev.firesteel

import dev.firesteel.monitor.findings.Dialect
import dev.firesteel.plugin.{DriverServices, FileCalls}
import dev.firesteel.sql.Owners
import dev.firesteel.sql.auto.PureFunctions
import dev.firesteel.util.Viewer
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.expressions.UserDefinedFunction
import org.apache.spark.sql.{Dataset, SparkSession}
import org.apache.spark.storage.StorageLevel

/** Reports on caches, and manages how long they live. See docs/monitoring.md and docs/caching.md. */
object Firesteel {
  def report(spark: SparkSession): Report = report(spark, checkSources = false)
  def report(spark: SparkContext): Report = report(spark, checkSources = false)

  /** Of RDDs and of this session. With `checkSources`, it also lists each cache's source files to find those that are stale. */
  def report(spark: SparkSession, checkSources: Boolean): Report =
    reportFor(Owners.viewerOf(spark), spark.sparkContext, checkSources)

  /** Of all sessions. */
  def report(spark: SparkContext, checkSources: Boolean): Report = reportFor(Viewer.Application, spark, checkSources)

  /** Caches and fills `data` until the result is closed. A cache that was there before any scope stays. */
  def cached[T](data: Dataset[T], name: String): Scoped[Dataset[T]] = scope(managed(data).hold(name, None))
  def cached[T](data: RDD[T], name: String): Scoped[RDD[T]] = scope(managed(data).hold(name, None))
  def cached[T](data: Dataset[T], name: String, level: StorageLevel): Scoped[Dataset[T]] =
    scope(managed(data).hold(name, Some(level)))
  def cached[T](data: RDD[T], name: String, level: StorageLevel): Scoped[RDD[T]] =
    scope(managed(data).hold(name, Some(level)))

  /** Caches and fills `data`, and only then releases all but the last `count` that were kept under `name`.
    * Go on with the result: if `data` was made from the last one, its plan starts anew.
    */
  def keepLast[T](data: Dataset[T], name: String, count: Int): Dataset[T] = managed(data).keepLast(name, count)
  def keepLast[T](data: RDD[T], name: String, count: Int): RDD[T] = managed(data).keepLast(name, count)

  /** Caches `data` until `uses` more jobs or queries have read it. The one that fills it counts. */
  def releaseAfter[T](data: Dataset[T], uses: Int): Dataset[T] = managed(data).releaseAfter(uses)
  def releaseAfter[T](data: RDD[T], uses: Int): RDD[T] = managed(data).releaseAfter(uses)

  /** Closing the result releases every cache that this thread has made since. */
  def releasing(spark: SparkSession): AutoCloseable = releasing(spark.sparkContext)
  def releasing(spark: SparkContext): AutoCloseable = DriverServices.of(spark).releaser.openReleasing(spark)

  /** Releases the caches whose names match, where `*` is any text and `?` one character. Returns how many. It leaves alone
    * the DataFrames of other sessions.
    */
  def release(spark: SparkSession, pattern: String): Int =
    DriverServices.of(spark.sparkContext).releaser.releaseMatching(pattern, Owners.viewerOf(spark))

  def release(spark: SparkContext, pattern: String): Int =
    DriverServices.of(spark).releaser.releaseMatching(pattern, Viewer.Application)

  /** Vouches that a UDF's result depends only on its arguments, and that it has no other effect. Then what calls it can be
    * cached automatically. Returns the same UDF.
    */
  def pure(udf: UserDefinedFunction): UserDefinedFunction = {
    val function = udf.getClass.getMethods.find(method => method.getName == "f" && method.getParameterCount == 0)
    require(
      function.nonEmpty,
      s"Only a UDF that functions.udf has made can be marked as pure, and this is a ${udf.getClass.getSimpleName}"
    )
    PureFunctions.vouchFor(function.get.invoke(udf))
    udf
  }

  def advise(data: Dataset[_], uses: Int): Advice = advise(data, uses, 1)

  /** Runs the shuffles of `data`, counts its rows and tries a sample. It caches nothing. */
  def advise(data: Dataset[_], uses: Int, replicas: Int): Advice =
    new Advice(DriverServices.of(data.sparkSession.sparkContext).advisor.advise(data, uses, replicas))

  /** Runs `data`, and keeps all that it reads of files in the file cache now. See docs/files.md. */
  def warm(data: Dataset[_]): Unit = FileCalls.warm(data)

  /** Empties the file cache of a table, a view, or the files at or below a path or glob, on every machine in use.
    * Returns the bytes freed.
    */
  def forget(spark: SparkSession, path: String): Long = FileCalls.forget(spark, path)._1

  private def reportFor(viewer: Viewer, spark: SparkContext, checkSources: Boolean) =
    new Report(DriverServices.of(spark).report(checkSources).shownTo(viewer, Dialect.Scala))

  private def managed[T](data: Dataset[T]) = DriverServices.of(data.sparkSession.sparkContext).manage(data)
  private def managed[T](data: RDD[T]) = DriverServices.of(data.context).manage(data)
  private def scope[D](held: (D, AutoCloseable)) = new Scoped(held._1, held._2)
}
