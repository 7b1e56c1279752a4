package dev.firesteel.sql.files

import java.io.IOException

import dev.firesteel.conf.Compression
import dev.firesteel.sql.scan.Placed
import dev.firesteel.store.files.{Digest, FileFolder, FileStanding, NotKept, SplitReport, Standings}
import dev.firesteel.util.Log
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.sql.types.DataType
import org.apache.spark.util.CollectionAccumulator
import org.apache.spark.{InterruptibleIterator, NarrowDependency, Partition, TaskContext}

/** What holds for every split of one scan. It travels inside tasks.
  *
  * @param source the id of its row in the report
  * @param types of all its columns
  * @param isSmall whether reading all of its files takes one wave of tasks at most
  */
private[files] final case class ScanTerms(
    keeping: Keeping,
    source: Long,
    reports: CollectionAccumulator[Array[Byte]],
    types: IndexedSeq[DataType],
    needsSparksRows: Boolean,
    trial: Option[Tolerance.Trial],
    isSmall: Boolean
)

/** The RDDs of one of Spark's scans, once it has started.
  *
  * @param files has the splits. `planned` is made from it, and may group them otherwise, as for a plan of a single task.
  * @param isSettled false if nobody knows which settings its readers have. Then nothing is kept.
  */
private[files] final class StartedScan[S](
    val planned: RDD[_],
    val files: RDD[_],
    val splitsIn: Partition => Seq[S],
    val reading: FileReading[S],
    val isSettled: Boolean
)

/** The partitions of one of Spark's scans, as encoded batches: from the file cache, or else straight from the reader. */
private[files] final class FileCacheRDD[S](
    @transient private val scan: StartedScan[S],
    terms: ScanTerms,
    @transient private val standings: Standings,
    keepsMore: Boolean
) extends RDD[CachedBatch](scan.planned)
    with Placed {
  import FileCacheRDD._

  private val reading = scan.reading

  override protected def getPartitions: Array[Partition] = firstParent[Any].partitions.map { partition =>
    val splits = splitsOf(firstParent[Any], partition.index).map { split =>
      val standing = standings.of(Digest.ofFile(terms.keeping.user, reading.pathOf(split)))
      new Split(split, standing, standing.fold[Either[NotKept, Long]](Left(NotKept.FirstRead))(_.admission(keepsMore)))
    }
    new Splits(partition.index, splits.toArray): Partition
  }

  private def splitsOf(rdd: RDD[_], index: Int): Seq[S] =
    if (rdd eq scan.files) scan.splitsIn(rdd.partitions(index))
    else
      rdd.dependencies.collect { case parent: NarrowDependency[_] => parent }.flatMap { parent =>
        parent.getParents(index).flatMap(splitsOf(parent.rdd, _))
      }

  override def hostsOf(index: Int): Seq[String] = {
    val held = partitions(index).asInstanceOf[Splits[S]].splits.toList.flatMap { next =>
      val (place, hosts) = (reading.placeOf(next.split), next.standing.toList.flatMap(_.hosts))
      // A row group's entry may start before the split that has it.
      val inside = hosts.filter { case (start, _) => start >= place.start && start < place.start + place.length }
      (if (inside.isEmpty) hosts else inside).flatMap(_._2).distinct.map(_ -> place.length)
    }
    held.groupBy(_._1).toList.sortBy { case (host, lengths) => (-lengths.map(_._2).sum, host) }.take(3).map(_._1)
  }

  /** If there are none, Spark asks where the files lie. */
  override protected def getPreferredLocations(partition: Partition): Seq[String] = hostsOf(partition.index)

  override def compute(partition: Partition, task: TaskContext): Iterator[CachedBatch] = {
    val splits = partition.asInstanceOf[Splits[S]].splits.toVector.map(next => new Located(next.split, next.idleSince))
    val (reader, ahead) = (new Reader(task), new LookAhead(reading, splits.map(next => next.split -> next.path), task))
    task.addTaskCompletionListener[Unit] { _ =>
      ahead.close()
      reader.close()
    }
    splits.indices.iterator.flatMap(index => reader.read(splits(index), ahead.first(index))) ++ {
      reader.close()
      Iterator.empty
    }
  }

  /** A split as its task needs it. Working this out for thousands of them would slow the driver. */
  private final class Located(val split: S, val idleSince: Either[NotKept, Long]) {
    val place: SplitPlace = reading.placeOf(split)
    val path: String = reading.pathOf(split)
    val file: Long = Digest.ofFile(terms.keeping.user, path)
  }

  private final class Reader(task: TaskContext) extends AutoCloseable {
    @volatile private var entries: Option[SplitEntries] = None

    def read(next: Located, first: => Original): Iterator[CachedBatch] = {
      close()
      val pieces = unlessRefused(next, next.place.start) {
        val file = new KeptFile(terms.keeping, next.path, next.idleSince, first, () => reading.look(next.split))
        reading.pieces(next.split, file).map(file -> _)
      }
      val batches = pieces.fold(unkept(reading.whole(next.split)))(_.iterator.flatMap { case (file, piece) =>
        close()
        unlessRefused(next, piece.start)(kept(next, file, piece)).getOrElse(unkept(piece))
      })
      new InterruptibleIterator(task, batches).map { batch =>
        // For `input_file_name()`. Spark's reader has unset it by the last batch.
        SqlInternals.setInputFile(next.place.shownPath, next.place.start, next.place.length)
        batch
      }
    }

    override def close(): Unit = {
      entries.foreach(_.close())
      entries = None
      SqlInternals.unsetInputFile()
    }

    private def kept(next: Located, file: KeptFile, piece: Piece): Iterator[CachedBatch] = {
      val began = System.nanoTime
      val opened = new SplitEntries(file, piece, terms)
      entries = Some(opened)
      val (hit, fill) = (opened.find(), new SplitFill(opened))
      val found = hit.getOrElse(fill.run())
      found.entries.foreach(_.touch())
      val spared = hit.fold(fill.stockNanos)(_.readNanos(piece.isColumnar))
      val limit = if (hit.nonEmpty || terms.keeping.isWarming) None else fill.limitOf(found)
      report(next, piece.start, spared - (System.nanoTime - began), hit.nonEmpty, limit.getOrElse(""))
      opened.batchesOf(found)
    }

    private def unlessRefused[T](next: Located, start: Long)(attempt: => T): Option[T] = {
      val began = System.nanoTime
      def refused(reason: String) = {
        report(next, start, began - System.nanoTime, isHit = false, reason)
        None
      }
      try Some(attempt)
      catch {
        case NotKept(reason) => refused(reason)
        case failure: IOException =>
          val cause = FileFolder.describe(terms.keeping.place, failure)
          if (!task.isInterrupted()) Log.warnOnce(cause)
          refused(cause)
      }
    }

    private def report(next: Located, start: Long, savedNanos: Long, isHit: Boolean, notKept: String): Unit = {
      val bytes = entries.fold(0L)(_.bytes)
      terms.reports.add(SplitReport(terms.source, next.file, start, bytes, savedNanos, isHit, notKept).toBytes)
    }

    private def unkept(piece: Piece): Iterator[CachedBatch] = {
      val read = piece.planned.read(terms.types.zipWithIndex, Compression.None)
      read.batches ++ read.failure().iterator.map[CachedBatch](throw _)
    }
  }
}

private object FileCacheRDD {
  private final class Split[S](
      val split: S,
      @transient val standing: Option[FileStanding],
      val idleSince: Either[NotKept, Long]
  ) extends Serializable

  private final class Splits[S](override val index: Int, val splits: Array[Split[S]]) extends Partition
}
