package dev.firesteel.sql.files

import dev.firesteel.sql.files.SourceFormat.{Columnar, RowGroup}
import dev.firesteel.store.files.{Digest, EntryColumn, NotKept, Note}
import org.apache.spark.TaskContext
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.JoinedRow
import org.apache.spark.sql.execution.datasources.{FilePartition, PartitionedFile}
import org.apache.spark.util.SerializableConfiguration

/** Reads splits through Spark's own readers of files.
  *
  * @param readerKey the driver's part of the key
  * @param columns those in the files, and then the one that marks deleted rows if there are `vectors`
  * @param ordinals where Spark's scan gives those, and the partition's values
  */
private[files] final class HadoopReading(
    format: SourceFormat,
    readerKey: String,
    filtersKey: Option[String],
    isFiltered: Boolean,
    columns: IndexedSeq[EntryColumn],
    ordinals: IndexedSeq[Int],
    readers: HadoopReading.Readers,
    vectors: Option[Delta.Vectors],
    conf: Broadcast[SerializableConfiguration],
    isDiskEncrypted: Boolean
) extends FileReading[PartitionedFile] { reading =>

  private def hadoop = conf.value.value

  override def placeOf(split: PartitionedFile): SplitPlace =
    SplitPlace(split.urlEncodedPath, split.start, split.length)

  override def pathOf(split: PartitionedFile): String = split.toPath.toString

  override def look(split: PartitionedFile): Original =
    Original.inHadoop(split.toPath, Some(split.fileSize), hadoop, _.getFileSystem(hadoop))

  override def lookAtDeletes(split: PartitionedFile): Unit = vectors.foreach(_.of(split, hadoop))

  override def whole(split: PartitionedFile): Piece = new Range(split, None)

  override def pieces(split: PartitionedFile, file: KeptFile): Seq[Piece] = format match {
    case columnar: Columnar if !RowGroups.isNeverCut(split) =>
      RowGroups.cut(split, groupsOf(columnar, split, file)).fold(Seq(whole(split))) { ranges =>
        ranges.map { case (range, rows) => new Range(range, Some(rows)) }
      }
    case _ => Seq(whole(split))
  }

  /** They are noted, so that a hit need not read the footer. */
  private def groupsOf(columnar: Columnar, split: PartitionedFile, file: KeptFile): Seq[RowGroup] = {
    val key = Digest.of("row groups", columnar.getClass.getName, isDiskEncrypted)
    file.note(key).map(note => RowGroups.parse(note.text)).getOrElse {
      file.admit()
      val began = System.nanoTime
      val all = split.copy(start = 0, length = split.fileSize)
      val groups = NotKept.ifFails(columnar.groupsIn(all, hadoop, isDiskEncrypted))
      file.keep(key, Note(RowGroups.print(groups), System.nanoTime - began))
      groups
    }
  }

  private final class Range(split: PartitionedFile, knownRows: Option[Long]) extends Piece(split.start, split.length) {
    private lazy val vector = vectors.flatMap(_.of(split, hadoop))

    /** Asking may find that the file is encrypted. */
    private lazy val rows = knownRows.orElse(Some(format).collect { case columnar: Columnar =>
      columnar.groupsIn(split, hadoop, isDiskEncrypted).map(_.rows).sum
    })

    override def key: String = Digest.of(readerKey, split.toPath)

    override lazy val columns: IndexedSeq[EntryColumn] =
      if (vectors.isEmpty) reading.columns
      else reading.columns.init ++ vector.map(id => reading.columns.last.copy(id = id))

    override def constants: InternalRow =
      if (vectors.nonEmpty && vector.isEmpty) new JoinedRow(Delta.Undeleted, split.partitionValues)
      else split.partitionValues

    override def isFiltered: Boolean = reading.isFiltered
    override def filtersKey: Option[String] = reading.filtersKey
    override def isColumnar: Boolean = format.isInstanceOf[Columnar]

    override val planned: PieceReader = through(readers.stock, split, ordinals)
    override def unfiltered: Option[PieceReader] = readers.unfiltered.map(through(_, bare, identity))
    override def mask: Option[PieceReader] = vector.flatMap(_ => readers.mask).map(through(_, bare, _ => 0))

    override def strict: Option[PieceReader] =
      readers.strict.filter(_ => OtherReaders.canBeStrict(format, split)).map(through(_, bare, identity))

    override def beforeKeeping(): Unit = rows
    override def requireKeys(): Unit = format.requireKeys(split, hadoop, isDiskEncrypted)

    /** The other readers give no column of the partition. */
    private def bare = split.copy(partitionValues = InternalRow.empty)

    private def through(files: RDD[_], range: PartitionedFile, ordinalOf: Int => Int) = {
      def open(): Iterator[Any] =
        files.iterator(FilePartition(TaskContext.getPartitionId(), Array(range)), TaskContext.get())
      new PieceReader(() => open(), readers.giveVectors, count => rows.forall(_ == count), ordinalOf)
    }
  }
}

private[files] object HadoopReading {

  /** RDDs of Spark's that scan files, and are given one split at a time. */
  final case class Readers(
      stock: RDD[_],
      unfiltered: Option[RDD[_]],
      strict: Option[RDD[_]],
      mask: Option[RDD[_]],
      giveVectors: Boolean
  )
}
