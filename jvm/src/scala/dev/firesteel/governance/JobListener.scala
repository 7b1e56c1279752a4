package dev.firesteel.governance

import dev.firesteel.util.Recent
import org.apache.spark.scheduler._

/** Tells the lifecycle which caches are in use, and looks for RDDs that are computed again and again. */
private final class JobListener(ledger: Ledger, lifecycle: Lifecycle, repeats: Repeats, steps: RddSteps)
    extends SparkListener {
  private val running = new Recent[Int, (Seq[Cache], Seq[Reader])](10000)
  private val ofQueries = new Recent[Int, Unit](10000)

  override def onJobStart(event: SparkListenerJobStart): Unit = Harmless("follow a job") {
    val persisted = event.stageInfos.flatMap(_.rddInfos).filter(_.storageLevel.isValid)
    val caches = persisted
      .flatMap { info =>
        val cache = ledger.cacheOf(info.id)
        cache.foreach(_.partitions = Some(info.numPartitions))
        cache.toList
      }
      .distinct
      .toList
    lifecycle.begin(caches)
    running.put(event.jobId, caches -> event.stageIds.map(id => Reader(isQuery = false, id.toLong)).toList)
    if (Option(event.properties).exists(_.getProperty(Meter.RootQueryKey) != null))
      event.stageIds.foreach(ofQueries.put(_, ()))
  }

  override def onStageCompleted(event: SparkListenerStageCompleted): Unit = Harmless("follow a stage") {
    val stage = event.stageInfo
    val isOwn = stage.attemptNumber() == 0 && stage.failureReason.isEmpty && !ofQueries.containsKey(stage.stageId)
    for (rdd <- stage.rddInfos.headOption; metrics <- Option(stage.taskMetrics) if isOwn && stage.numTasks > 0) {
      val reader = Reader(isQuery = false, stage.stageId.toLong)
      val filled = stage.rddInfos.map(_.id).filter(ledger.cacheOf(_).exists(_.filler.contains(reader))).toSet
      val share = stage.numTasks.toDouble / rdd.numPartitions
      repeats.observe(steps.of(stage.rddInfos.toList, filled), share, metrics.executorRunTime / 1e3)
      repeats.mended(filled.toList.flatMap(steps.keysOf))
    }
  }

  override def onJobEnd(event: SparkListenerJobEnd): Unit = Harmless("follow a job") {
    for ((caches, readers) <- Option(running.remove(event.jobId))) lifecycle.end(caches, readers)
  }
}
