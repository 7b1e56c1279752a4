package dev.firesteel.sql.files

import java.nio.charset.Charset
import java.util.{Locale, TimeZone}

import scala.util.Try

import dev.firesteel.format.Frame
import dev.firesteel.store.files.Digest
import org.apache.spark.SPARK_VERSION
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, Expression, InSet, Literal, PlanExpression}
import org.apache.spark.sql.execution.FileSourceScanExec

/** All but the file that can change what a reader gives. */
private[files] object ReaderKey {

  /** Any other setting of Spark SQL counts, so one that is new costs a miss and never an answer. */
  private val Harmless =
    ("""spark\.sql\.(adaptive|artifact|autoBroadcastJoinThreshold|broadcast|cache|catalog|cbo|codegen|""" +
      """debug|exchange|execution|extensions|files|hive|inMemoryColumnarStorage|join|objectHashAggregate|optimizer|pyspark|""" +
      """queryExecutionListeners|repl|shuffle|sources|statistics|streaming|ui|warehouse).*""").r.pattern

  private val OfReaders =
    """(parquet|orc|hive\.(exec\.)?orc|io\.compression|textinputformat|mapred(uce\.input)?\.linerecordreader)\..*""".r.pattern

  /** They only say which files to read. */
  private val OfListing = Set("path", "paths", "basepath", "pathglobfilter", "recursivefilelookup", "mergeschema")

  def of(scan: FileSourceScanExec, format: SourceFormat, hadoop: Map[String, String]): String = {
    val (relation, conf) = (scan.relation, scan.relation.sparkSession.sessionState.conf)
    val settings = conf.getAllConfs.filter { case (key, _) =>
      key.startsWith("spark.sql.") && !Harmless.matcher(key).matches
    } ++
      hadoop.filter { case (key, _) => OfReaders.matcher(key).matches }
    val options = relation.options.toList.filterNot { case (key, _) => OfListing(key.toLowerCase(Locale.ROOT)) }
    // Spark's vector and row readers differ in the types that they convert.
    val reader = (scan.supportsColumnar, relation.fileFormat.supportBatch(relation.sparkSession, scan.schema))
    def listed(pairs: Iterable[(String, String)]) = pairs.toList.map { case (key, value) =>
      Digest.of(key, s"$value")
    }.sorted
    Digest.of(
      format.name,
      format.detail,
      relation.dataSchema.json,
      reader,
      conf.sessionLocalTimeZone,
      listed(settings),
      listed(options),
      ofThisJvm
    )
  }

  /** Of the driver, and again of the executor, since each does some of the work. */
  def ofThisJvm: String =
    Seq(SPARK_VERSION, Frame.Version.toString, sys.props("java.specification.version"), TimeZone.getDefault.getID)
      .mkString("", " ", s" ${Locale.getDefault} ${Charset.defaultCharset}")

  /** Of the filters that a reader may be given, once their subqueries have become values. */
  def ofFilters(filters: Seq[Expression]): Option[String] = Try {
    val texts = filters.filterNot(_.exists(_.isInstanceOf[PlanExpression[_]])).map { filter =>
      // Two instants have the same text in the hour that a zone repeats.
      val instants = filter.collect {
        case Literal(micros: Long, _) => List(micros)
        case InSet(_, values) => values.toList.collect { case micros: Long => micros }.sorted
      }
      filter.transform { case column: AttributeReference => column.withQualifier(Nil) }.sql -> instants.toList
    }
    Digest.of(texts: _*)
  }.toOption
}
