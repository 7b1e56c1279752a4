package dev.firesteel.sql.files

import java.util.Locale

import com.univocity.parsers.csv.CsvParser
import dev.firesteel.store.files.SharedConf
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.csv.{CSVHeaderChecker, CSVOptions, UnivocityParser}
import org.apache.spark.sql.catalyst.util.BadRecordException
import org.apache.spark.sql.catalyst.{FileSourceOptions, InternalRow}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.csv.CSVDataSource
import org.apache.spark.sql.execution.datasources.{FileFormat, FileScanRDD, PartitionedFile}
import org.apache.spark.sql.sources.{Filter, IsNotNull, IsNull, Or}
import org.apache.spark.sql.types.StructType
import org.apache.spark.util.SerializableConfiguration

/** Readers of a scan's files beside its own, which give rows that more queries can use.
  *
  * The strict ones are Spark's readers of text, made to fail on any row that another choice of columns, filters or mode could
  * read otherwise. So the columns that one gives may be joined with any others that it has given. None is offered where a
  * column's values depend on the others by design.
  */
private[files] final class OtherReaders(
    scan: FileSourceScanExec,
    hadoop: SharedConf,
    readerKey: String,
    isSettled: () => Boolean
) {
  import OtherReaders._

  private val relation = scan.relation
  private val session = relation.sparkSession.sessionState.conf

  def unfiltered: RDD[InternalRow] = built(scan.requiredSchema, Nil, relation.options)

  /** Of the column that marks Delta's deleted rows. It reads no column of the file. */
  def mask: RDD[InternalRow] = built(StructType(scan.requiredSchema.takeRight(2)), Nil, relation.options)

  def strictCsv: Option[RDD[InternalRow]] = {
    val options = new CSVOptions(
      relation.options,
      session.csvColumnPruning,
      session.sessionLocalTimeZone,
      session.columnNameOfCorruptRecord
    )
    val all = StructType(relation.dataSchema.filterNot(_.name == options.columnNameOfCorruptRecord))
    // The tokenizer can fail on trailing spaces, in some columns and not in others.
    val isSimple =
      !options.multiLine && options.enforceSchema && options.delimiter.length == 1 && !options.ignoreTrailingWhiteSpaceInRead
    Some(csvReader(all, scan.requiredSchema, options, hadoop.broadcast))
      .filter(_ => isSimple && areIndependent(options.columnNameOfCorruptRecord))
      .map(asRdd)
  }

  def strictJson: Option[RDD[InternalRow]] = {
    val corrupt = relation.options.find(_._1.equalsIgnoreCase("columnNameOfCorruptRecord"))
    if (!areIndependent(corrupt.fold(session.columnNameOfCorruptRecord)(_._2))) None
    else {
      // A filter on a key that occurs twice makes its row malformed. These pass every row, and so find only that.
      val everyKey = scan.requiredSchema.map(column => Or(IsNotNull(column.name), IsNull(column.name)))
      val options = relation.options.toList.filter(_._1.toLowerCase(Locale.ROOT) != "mode").toMap
      Some(built(scan.requiredSchema, everyKey, options + ("mode" -> "FAILFAST")))
    }
  }

  private def areIndependent(corruptColumn: String) =
    scan.requiredSchema.forall(column => column.name != corruptColumn && !column.metadata.contains("EXISTS_DEFAULT"))

  /** Each broadcasts Hadoop's settings, so it is built once for many queries. */
  private def built(columns: StructType, filters: Seq[Filter], options: Map[String, String]) = {
    val origin =
      (readerKey, relation.dataSchema, relation.location.rootPaths.headOption, columns, filters, options.toList)
    asRdd(hadoop.built(origin, isSettled) {
      relation.fileFormat.buildReaderWithPartitionValues(
        relation.sparkSession,
        relation.dataSchema,
        new StructType,
        columns,
        filters,
        options + (FileFormat.OPTION_RETURNING_BATCH -> scan.supportsColumnar.toString),
        relation.sparkSession.sessionState.newHadoopConfWithOptions(relation.options)
      )
    })
  }

  /** So that it counts its input, and stops when its task is killed. */
  private def asRdd(reader: Reader): RDD[InternalRow] = {
    val failing = new FileSourceOptions(Map("ignoreCorruptFiles" -> "false", "ignoreMissingFiles" -> "false"))
    new FileScanRDD(relation.sparkSession, reader, Nil, scan.requiredSchema, Nil, Map.empty, failing)
  }
}

private[files] object OtherReaders {
  private type Reader = PartitionedFile => Iterator[InternalRow]

  private val Archive = """(?is).*\.(tar|tar\.gz|tgz|zip|7z)""".r.pattern

  /** Spark can unpack an archive of CSV files, while the reader here takes any file as lines. */
  def canBeStrict(format: SourceFormat, split: PartitionedFile): Boolean =
    format != SourceFormat.Csv || !Archive.matcher(split.toPath.getName).matches

  private def csvReader(
      all: StructType,
      wanted: StructType,
      options: CSVOptions,
      conf: Broadcast[SerializableConfiguration]
  ): Reader = split => {
    val plain = new PlainCsv(options.delimiter.head, options.quote, options.escape, all.size)
    val lenient = new UnivocityParser(all, wanted, options, Nil)
    val strict = new UnivocityParser(all, wanted, options, Nil) {
      override val tokenizer: CsvParser = lenient.tokenizer
      override val parse: String => Option[InternalRow] = line =>
        try if (plain.isPlain(line)) lenient.parse(line) else throw new IllegalArgumentException("A line is not plain")
        catch { case malformed: BadRecordException => throw new IllegalArgumentException(malformed) }
    }
    val header = new CSVHeaderChecker(
      if (options.columnPruning) wanted else all,
      options,
      s"CSV file: ${split.urlEncodedPath}",
      split.start == 0
    )
    CSVDataSource(options).readFile(conf.value.value, split, strict, header, wanted)
  }
}
