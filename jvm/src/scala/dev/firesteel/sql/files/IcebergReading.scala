package dev.firesteel.sql.files

import java.io.InputStream
import java.lang.reflect.{InvocationHandler, Method, Modifier, Proxy}
import java.util.Collections
import java.util.concurrent.ConcurrentHashMap

import scala.collection.AbstractIterator
import scala.util.Try

import dev.firesteel.store.files.{Digest, EntryColumn, NotKept, SharedConf, TableStore}
import dev.firesteel.util.Foreign
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.objenesis.ObjenesisStd

/** One `FileScanTask` of a group that Iceberg has planned. */
private[files] final case class IcebergSplit(group: InputPartition, task: AnyRef, path: String)

/** Reads splits through Iceberg's own reader, which applies deletes and changes of the schema.
  *
  * @param readerKey the driver's part of the key
  */
private[files] final class IcebergReading(
    readers: PartitionReaderFactory,
    givesVectors: Boolean,
    readerKey: String,
    columns: IndexedSeq[EntryColumn]
) extends FileReading[IcebergSplit] { reading =>
  import IcebergReading._

  /** Of the delete files that this task has checked. One may apply to all of its splits. */
  @transient private lazy val versions = new ConcurrentHashMap[String, String]

  override def placeOf(split: IcebergSplit): SplitPlace = {
    val task = Foreign(split.task)
    SplitPlace(Iceberg.locationOf(task.file()), task.start().as[Long], task.length().as[Long])
  }

  override def pathOf(split: IcebergSplit): String = split.path

  override def look(split: IcebergSplit): Original = originalOf(Foreign(split.task).file(), split)

  override def lookAtDeletes(split: IcebergSplit): Unit =
    Foreign(split.task).deletes().items.foreach(versionOf(_, split))

  override def whole(split: IcebergSplit): Piece = {
    val place = placeOf(split)
    new Range(split, place.start, place.length, isOneGroup = false, keyOf(split))
  }

  /** Iceberg makes a task of each row group, and then joins them by the size of the whole scan. */
  override def pieces(split: IcebergSplit, file: KeptFile): Seq[Piece] = NotKept.ifFails {
    val (data, place) = (Foreign(split.task).file(), placeOf(split))
    val (size, end) = (data.fileSizeInBytes().as[Long], place.start + place.length)
    val starts = data.splitOffsets().option.toList.flatMap(_.items).map(_.as[Long])
    val bounds = starts.filter(start => start >= place.start && start < end) :+ end
    val key = keyOf(split)
    if (starts != starts.distinct.sorted || !starts.contains(place.start) || end != size && !starts.contains(end))
      Seq(new Range(split, place.start, place.length, isOneGroup = false, key))
    else bounds.zip(bounds.tail).map { case (from, to) => new Range(split, from, to - from, isOneGroup = true, key) }
  }

  private def keyOf(split: IcebergSplit): String = {
    val (group, task) = (Foreign(split.group), Foreign(split.task))
    val mapping = group.table().properties().as[java.util.Map[String, String]].get("schema.name-mapping.default")
    val partition = task.spec().partitionToPath(task.file().partition().own)
    val file = inputOf(task.file(), split)
    val hadoop =
      if (isInHadoop(file)) SharedConf.settingsOf(file.getConf().as[Configuration]) else Map.empty[String, String]
    val ofReaders = hadoop.filter { case (key, _) => ReaderPrefixes.exists(key.startsWith) }
    if (ofReaders.contains("parquet.crypto.factory.class")) throw NotKept.Encrypted
    val parts = Seq[Any](task.file().format(), task.spec(), partition, group.isCaseSensitive(), String.valueOf(mapping))
    Digest.of(readerKey, split.path, parts, ofReaders.toList.sorted)
  }

  /** Through the table's own `FileIO`. */
  private def inputOf(file: Foreign, split: IcebergSplit): Foreign = {
    val group = Foreign(split.group)
    val client = if (group.responds("io")) group.io() else group.table().io()
    client.newInputFile(Iceberg.locationOf(file), file.fileSizeInBytes().as[Long])
  }

  private def versionOf(deletes: Foreign, split: IcebergSplit): String =
    versions.computeIfAbsent(Iceberg.locationOf(deletes), _ => originalOf(deletes, split).version)

  private def originalOf(file: Foreign, split: IcebergSplit): Original = {
    val (input, length) = (inputOf(file, split), file.fileSizeInBytes().as[Long])
    if (!isInHadoop(input)) new InTableStore(input, length)
    else {
      val (path, conf, system) =
        (input.getPath().as[Path], input.getConf().as[Configuration], input.getFileSystem().as[FileSystem])
      Original.inHadoop(
        system.makeQualified(path),
        Some(length),
        conf,
        at => if (at.toUri.getScheme == system.getUri.getScheme) system else at.getFileSystem(conf)
      )
    }
  }

  private final class Range(split: IcebergSplit, from: Long, bytes: Long, isOneGroup: Boolean, ofFile: => String)
      extends Piece(from, bytes) {
    private val task = Foreign(split.task)
    private val noFilter = Foreign.statics(task.beside("org.apache.iceberg.expressions.Expressions")).alwaysTrue().own

    override def key: String = ofFile
    override def columns: IndexedSeq[EntryColumn] = reading.columns
    override def constants: InternalRow = InternalRow.empty
    override def isColumnar: Boolean = true
    override val isFiltered: Boolean = task.residual().own ne noFilter

    override def deletes: Option[String] =
      Some(task.deletes().items.map(describe).sorted).filter(_.nonEmpty).map(Digest.of(_: _*))

    override def filtersKey: Option[String] = Try {
      Foreign
        .statics(task.beside("org.apache.iceberg.expressions.ExpressionParser"))
        .toJson(task.residual().own)
        .toString
    }.toOption

    /** Of Parquet, a filter skips only whole row groups. */
    override val planned: PieceReader = through(
      task.residual().own,
      rows => !isFiltered || isOneGroup && rows > 0 && task.file().format().toString == "PARQUET"
    )

    override def unfiltered: Option[PieceReader] = if (isFiltered) Some(through(noFilter, _ => true)) else None

    /** It throws unless this user can read the file. */
    private def describe(file: Foreign): String = {
      val location = Iceberg.locationOf(file)
      val range = if (file.responds("contentOffset")) Seq(file.contentOffset(), file.contentSizeInBytes()) else Nil
      val schema = Foreign(split.group).table().schema()
      val keys = file
        .equalityFieldIds()
        .option
        .toList
        .flatMap(_.items)
        .map(id => schema.asStruct().field(id.own).option.fold(schema.toString)(_.toString))
      Digest.of(location, versionOf(file, split), file.content(), range, keys)
    }

    private def through(filter: AnyRef, isAll: Long => Boolean) = {
      def open(): Iterator[Any] = {
        val group = alone(split, Map("start" -> Long.box(start), "length" -> Long.box(length), "residual" -> filter))
        new Reading(if (givesVectors) readers.createColumnarReader(group) else readers.createReader(group))
      }
      new PieceReader(() => open(), givesVectors, isAll)
    }
  }
}

private[files] object IcebergReading {
  private val ReaderPrefixes = Seq("parquet.", "orc.", "avro.", "iceberg.")
  private val makers = new ObjenesisStd(false)

  def isInHadoop(input: Foreign): Boolean = input.className == "org.apache.iceberg.hadoop.HadoopInputFile"

  /** A copy of the split's group that has only its task, with some of that task's answers changed. */
  private def alone(split: IcebergSplit, changed: Map[String, AnyRef]): InputPartition = {
    val group = Foreign(split.group)
    val kind = group.beside("org.apache.iceberg.FileScanTask")
    val answers = new InvocationHandler {
      override def invoke(proxy: Any, method: Method, arguments: Array[AnyRef]): AnyRef =
        changed.getOrElse(
          method.getName,
          method.invoke(split.task, Option(arguments).getOrElse(Array.empty[AnyRef]): _*)
        )
    }
    val task = Proxy.newProxyInstance(kind.getClassLoader, Array[Class[_]](kind), answers)
    val tasks = group.beside("org.apache.iceberg.BaseScanTaskGroup").getConstructor(classOf[java.util.Collection[_]])
    // Its constructor differs from release to release.
    val copy: InputPartition = makers.newInstance(split.group.getClass)
    for (field <- group.fields if !Modifier.isStatic(field.getModifiers))
      field.set(
        copy,
        if (field.getName == "taskGroup") tasks.newInstance(Collections.singletonList(task)) else field.get(split.group)
      )
    copy
  }

  /** It closes its reader at the end of the rows, or else of the task. */
  private final class Reading(opened: PartitionReader[_]) extends AbstractIterator[Any] {
    private[this] var reader: PartitionReader[_] = opened
    private[this] var isReady = false
    TaskContext.get().addTaskCompletionListener[Unit](_ => close())

    override def hasNext: Boolean = isReady || reader != null && {
      isReady = reader.next()
      if (!isReady) close()
      isReady
    }

    override def next(): Any = {
      if (!hasNext) throw new NoSuchElementException("End of split")
      isReady = false
      reader.get()
    }

    private def close(): Unit = if (reader != null) {
      val closing = reader
      reader = null
      closing.close()
    }
  }

  /** Only a read proves the right to read. */
  private final class InTableStore(input: Foreign, length: Long) extends Original {
    private val in = input.newStream()
    try {
      in.seek(length - 1)
      if (in.as[InputStream].read() < 0) throw NotKept.Unreadable
    } finally in.as[InputStream].close()

    override val version: String = TableStore.versionOf(length)
    override def prepare(keeping: Keeping): Unit = if (!keeping.isDiskEncrypted) throw NotKept.MaybeEncrypted
  }
}
