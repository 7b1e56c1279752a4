package dev.firesteel.store.files

import java.util.UUID
import java.util.concurrent.{ConcurrentHashMap, FutureTask}

import scala.util.Try

import dev.firesteel.conf.Settings
import dev.firesteel.util.{BackgroundThread, BestEffort, LruMap, Redaction}
import org.apache.hadoop.conf.Configuration
import org.apache.spark.SparkContext
import org.apache.spark.storage.memory.firesteel.ResultAccumulator
import org.apache.spark.util.CollectionAccumulator

/** One application's side of the file cache, on its driver. */
private[firesteel] final class FileCacheDriver(spark: SparkContext) {
  import FileCacheDriver._

  val hosts: FolderHosts = new FolderHosts(machine => sweeps.greet(machine))
  val sweeps: SweepSchedule = new SweepSchedule(spark.hadoopConfiguration, hosts.tell)
  val sources: FileSources = new FileSources

  private val accumulator =
    new ResultAccumulator(bytes => BestEffort("count the file cache's reads")(sources.record(SplitReport.parse(bytes))))
  private val confs = new LruMap[Any, SharedConf](8)
  private val surveyor = new BackgroundThread("firesteel-survey")

  /** By query, source and files. Two scans of one table must be planned alike, or Spark could not reuse one for the other. */
  private val surveys = new LruMap[(String, Int, String, Long), Either[String, Survey]](32)

  /** The sources of each `warm` that is running. */
  private val warmed = new ConcurrentHashMap[String, Set[Long]]

  /** Call it once the context can be used. */
  def start(): Unit = {
    Sweeper.start()
    val conf = spark.getConf
    Settings.FilesDirectory(conf).foreach(sweeps.use(_, conf.getAll.toMap))
  }

  def reports: CollectionAccumulator[Array[Byte]] = accumulator

  def isWarming: Boolean = spark.getLocalProperty(WarmingKey) != null

  /** Gives a source its row in the report, and returns its id. */
  def planned(name: String, format: String, notKept: Option[String], reader: String): Long = {
    val source = sources.planned(name, format, notKept, reader)
    Option(spark.getLocalProperty(WarmingKey)).foreach(warmed.computeIfPresent(_, (_, others) => others + source))
    source
  }

  /** Left if no folder can be used. `isRead` says that the files are about to be read to their ends. */
  def survey(
      place: FolderPlace,
      name: String,
      files: IndexedSeq[ListedFile],
      isRead: Boolean
  ): Either[String, Survey] = {
    def listing = files.foldLeft(0L)((sum, file) => (sum * 31 + file.length) * 31 + file.stamp)
    val key = Option(spark.getLocalProperty(QueryKey)).filter(_ => isRead).map((_, place.hashCode, name, listing))
    key.flatMap(known => Option(surveys.synchronized(surveys.get(known)))).getOrElse {
      val found = surveyAnew(place, files, isRead)
      key.foreach(known => surveys.synchronized(surveys.put(known, found)))
      found
    }
  }

  /** A broadcast of Hadoop's settings takes longer than many a query, so one serves while `origin` stays equal. */
  def shared(origin: Any)(make: => Configuration): SharedConf = confs.synchronized {
    confs.computeIfAbsent(origin, _ => new SharedConf(spark, make))
  }

  /** Every split that `query` reads is kept at once. Returns the sources that it has read. */
  def warm(place: Option[FolderPlace])(query: => Unit): Seq[SourceRow] = {
    hosts.survey(required(place), Array.empty, Array.empty, isRead = false).left.foreach { cause =>
      throw new IllegalStateException(cause)
    }
    val call = UUID.randomUUID.toString
    warmed.put(call, Set.empty)
    spark.setLocalProperty(WarmingKey, call)
    try {
      query
      warmed.get(call).toList.flatMap(sources.row)
    } finally {
      spark.setLocalProperty(WarmingKey, null)
      warmed.remove(call)
    }
  }

  /** Gives the bytes that it freed. */
  def forget(place: Option[FolderPlace], paths: Seq[String]): Long = {
    val removed = hosts.forget(required(place), spark.sparkUser, paths.map(Redaction.withoutPassword))
    sources.forgotten(removed.map(_._1).toSet)
    removed.map(_._2).sum
  }

  def close(): Unit = {
    accumulator.close()
    surveyor.close()
    sweeps.close()
    Sweeper.stop()
  }

  private def surveyAnew(place: FolderPlace, files: IndexedSeq[ListedFile], isRead: Boolean) = {
    sources.budget = Try(FileFolder.existing(place.directory).fold(0L)(_.budgetOf(place))).getOrElse(0L)
    val forced = Some(System.currentTimeMillis).filter(_ => isWarming)
    def ask(about: Seq[ListedFile], notesRead: Boolean): Either[String, Seq[FileStanding]] = {
      val ids = about.map(file => Digest.ofFile(spark.sparkUser, file.path)).toArray
      val stamped = ids.zip(about).map { case (id, file) => Digest.number(id, file.length, file.stamp) }
      hosts.survey(place, ids, stamped, notesRead).map { standings =>
        standings.map(standing => forced.fold(standing)(now => standing.copy(idleSince = Right(now))))
      }
    }
    if (files.size <= Survey.FewFiles)
      ask(files, isRead).map(all =>
        new Survey(all.zip(files.map(_.length)), new FutureTask(() => new Standings.Each(all)))
      )
    else {
      val (sample, bytes) = Survey.sampleOf(files).unzip
      ask(sample, notesRead = false).map { standings =>
        val alike = Standings.alike(standings)
        val whole =
          new FutureTask[Standings](() => alike.getOrElse(new Standings.Each(ask(files, isRead).getOrElse(Nil))))
        // Either way, this notes the read.
        if (isRead)
          surveyor.run("survey its file cache")(if (alike.isEmpty) whole.run() else ask(sample, notesRead = true))
        new Survey(standings.zip(bytes), whole)
      }
    }
  }

  private def required(place: Option[FolderPlace]) = place.getOrElse {
    throw new IllegalStateException(
      s"The file cache is off. Set ${Settings.FilesDirectory.key} to a folder on local SSD."
    )
  }
}

private object FileCacheDriver {
  private val WarmingKey = "dev.firesteel.warming"
  private val QueryKey = "spark.sql.execution.root.id"
}
