package dev.firesteel.monitor.ledger

import dev.firesteel.lifecycle.{CacheReleaser, ReaderId}
import dev.firesteel.monitor.CallSites
import dev.firesteel.monitor.executor.TaskMeter
import dev.firesteel.monitor.repeats.RddSteps
import dev.firesteel.util.{BestEffort, LruMap, RepeatCounter}
import org.apache.spark.scheduler._

/** Tells the releaser which caches are in use, and looks for RDDs that are computed again and again. */
private[firesteel] final class JobListener(
    ledger: Ledger,
    releaser: CacheReleaser,
    repeats: RepeatCounter,
    steps: RddSteps
) extends SparkListener {
  private val running = new LruMap[Int, (Seq[CacheEntry], Seq[ReaderId])](10000)
  private val ofQueries = new LruMap[Int, Unit](10000)

  override def onExecutorRemoved(event: SparkListenerExecutorRemoved): Unit = ledger.pools -= event.executorId

  override def onBlockUpdated(event: SparkListenerBlockUpdated): Unit = {
    val block = event.blockUpdatedInfo
    for (id <- block.blockId.asRDDId if block.storageLevel.isValid; cache <- ledger.cacheOf(id.rddId))
      cache.recordBlock(id.splitIndex, block.memSize, block.diskSize)
  }

  override def onJobStart(event: SparkListenerJobStart): Unit = BestEffort("follow a job") {
    val persisted = event.stageInfos.flatMap(_.rddInfos).filter(_.storageLevel.isValid)
    val caches = persisted
      .flatMap { info =>
        val cache = ledger.cacheOf(info.id)
        cache.foreach(_.partitions = Some(info.numPartitions))
        cache.toList
      }
      .distinct
      .toList
    releaser.begin(caches)
    if (!ledger.isMetered) {
      val query = Option(event.properties).flatMap(all => Option(all.getProperty(TaskMeter.RootQueryKey)))
      caches.foreach(_.lastUse = System.nanoTime)
      releaser.read(caches, ReaderId(query.nonEmpty, query.fold(event.stageIds.foldLeft(-1)(_ max _).toLong)(_.toLong)))
    }
    running.put(event.jobId, caches -> event.stageIds.map(id => ReaderId(isQuery = false, id.toLong)).toList)
    if (Option(event.properties).exists(_.getProperty(TaskMeter.RootQueryKey) != null))
      event.stageIds.foreach(ofQueries.put(_, ()))
  }

  override def onStageCompleted(event: SparkListenerStageCompleted): Unit = BestEffort("follow a stage") {
    val stage = event.stageInfo
    val isOwn = stage.attemptNumber() == 0 && stage.failureReason.isEmpty && !ofQueries.containsKey(stage.stageId)
    for (rdd <- stage.rddInfos.headOption; metrics <- Option(stage.taskMetrics) if isOwn && stage.numTasks > 0) {
      val reader = ReaderId(isQuery = false, stage.stageId.toLong)
      val filled = stage.rddInfos.map(_.id).filter(ledger.cacheOf(_).exists(_.filler.contains(reader))).toSet
      val share = stage.numTasks.toDouble / rdd.numPartitions
      // The user cannot cache what a library computes for itself.
      val ofLibraries = CallSites.libraryFilesIn(stage.details)
      def isUsers(file: String) =
        file.endsWith(".py") || file.startsWith("cell") || stage.details.contains(s"($file:") && !ofLibraries(file)
      val own = steps
        .of(stage.rddInfos.toList, filled)
        .filter(step => ofLibraries.isEmpty || step.site.exists(site => isUsers(site.takeWhile(_ != ':'))))
      repeats.observe(own, share, metrics.executorRunTime / 1e3)
      repeats.markCached(filled.toList.flatMap(steps.keysOf))
    }
  }

  override def onJobEnd(event: SparkListenerJobEnd): Unit = BestEffort("follow a job") {
    for ((caches, readers) <- Option(running.remove(event.jobId))) releaser.end(caches, readers)
  }
}
