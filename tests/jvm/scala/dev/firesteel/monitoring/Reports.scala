package dev.firesteel.monitoring

import dev.firesteel.monitor.findings.Finding
import dev.firesteel.monitor.ledger.CacheRow
import dev.firesteel.monitor.report.ReportData
import dev.firesteel.plugin.DriverServices
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD

/** These tests are not in the ledger's package, whose frames are no call site. */
trait Reports {
  def sc: SparkContext

  /** Tests share a context, so it leaves out the findings of caches that are gone. */
  def snapshot: ReportData = {
    val report = DriverServices.of(sc).report(checkSources = true)
    report.copy(findings = report.findings.filterNot(_.wasReleased()))
  }

  def only: CacheRow = snapshot.caches match { case Seq(one) => one; case other => throw new AssertionError(other) }
  def named(name: String): CacheRow = snapshot.caches.find(_.name == name).get
  def names: Seq[String] = snapshot.caches.map(_.name).sorted
  final def reads(row: CacheRow): (Long, Long) = row.hits -> row.misses
  def found(kind: String): Seq[Finding] = snapshot.findings.filter(_.kind == kind)
  def kindsOf(name: String): Seq[String] = snapshot.findings.filter(_.name == name).map(_.kind).sorted

  def slow(partitions: Int, millis: Long): RDD[Int] = sc.parallelize(1 to partitions, partitions).map { n =>
    Thread.sleep(millis)
    n
  }
}
