package dev.firesteel.sql.files

import java.time.LocalDate
import java.util.Locale

import scala.util.Try

import dev.firesteel.store.files.Digest
import org.apache.hadoop.conf.{ConfigRedactor, Configuration}
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, Expression, InSet, Literal, PlanExpression}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.HadoopFsRelation
import org.apache.spark.sql.internal.SQLConf

/** All but the file that can change what a reader gives.
  *
  * Spark builds a reader on the driver, from the settings of up to three sessions. The task then adds those of its job,
  * which may be another session's, or none at all. So each side makes its own part of the key, when it does its work.
  */
private[sql] object ReaderKey {

  /** They only say which files to read. */
  private val OfListing = Set(
    "path",
    "paths",
    "basepath",
    "pathglobfilter",
    "recursivefilelookup",
    "mergeschema",
    "versionasof",
    "timestampasof"
  )

  /** A credential only decides whether a file can be read, and each task proves that anew. */
  private val credentials = new ConfigRedactor(new Configuration(false))

  private val ShortYear = "(?<!y)yy?(?!y)".r

  val NoFilters: String = Digest.of()

  /** The sessions that a scan's reader is built from: the table's, the plan's and this thread's. */
  def sessionsOf(scan: FileSourceScanExec): Seq[SQLConf] =
    Seq(scan.relation.sparkSession.sessionState.conf, scan.conf, SQLConf.get)

  /** @param hadoop the settings that differ from Hadoop's defaults. A session's own are among them. */
  def ofDriver(scan: FileSourceScanExec, format: SourceFormat, hadoop: Map[String, String]): String = Digest.of(
    ofFiles(scan.relation, format, sessionsOf(scan), hadoop),
    Delta.withoutMask(scan.relation.dataSchema).json,
    // Spark's vector and row readers differ in the types that they convert.
    scan.supportsColumnar,
    scan.relation.fileFormat.supportBatch(scan.relation.sparkSession, scan.schema)
  )

  /** Whatever their schema. */
  def ofFiles(
      relation: HadoopFsRelation,
      format: SourceFormat,
      sessions: Seq[SQLConf],
      hadoop: Map[String, String]
  ): String = {
    def isOfSql(key: String) = key.startsWith("spark.sql.") || sessions.head.isModifiable(key)
    def isOfReading(key: String) = !OfListing(key.toLowerCase(Locale.ROOT))
    Digest.of(
      format.name,
      format.detail,
      JvmKey.jarOf(relation.fileFormat.getClass),
      sessions.map(ofSession(_, isOfSql)).mkString,
      // The rest of Spark's own settings describe the application, with its ids and ports. No reader asks for them.
      ofSettings(hadoop, key => isOfReading(key) && (isOfSql(key) || !key.startsWith("spark."))),
      ofSettings(relation.options, isOfReading),
      centuryOf(relation.options, sessions),
      JvmKey.current
    )
  }

  /** Call it where the split is read, since Spark changes what `SQLConf.get` gives even within one task. That also has the
    * job's other properties, such as its ids, so only what this Spark declares as a setting counts.
    */
  def ofTask: String = {
    val conf = SQLConf.get
    // Delta declares its settings in an executor only at some later time, and its reader takes them on the driver.
    Digest.of(ofSession(conf, key => conf.isModifiable(key) && !key.startsWith("spark.databricks.")), JvmKey.current)
  }

  /** Of all that a session has set, which its readers get as Hadoop's settings too. */
  def ofSettingsIn(conf: SQLConf): String = ofSession(conf, _ => true)

  /** The defaults of the last two come from the process's environment. */
  private def ofSession(conf: SQLConf, counts: String => Boolean) =
    Digest.of(ofSettings(conf.getAllConfs, counts), conf.ansiEnabled, conf.sessionLocalTimeZone)

  private def ofSettings(settings: Map[String, String], counts: String => Boolean) = {
    val pairs = settings.toList.collect {
      case (key, value) if counts(key) && !HarmlessSettings.keys(key) =>
        Digest.of(key, String.valueOf(credentials.redact(key, value)))
    }
    Digest.of(pairs.sorted: _*)
  }

  /** The legacy parser puts a year of two digits in the hundred years that began 80 years before today. */
  private def centuryOf(options: Map[String, String], sessions: Seq[SQLConf]) = {
    val hasShortYears = options.exists { case (key, value) =>
      key.toLowerCase(Locale.ROOT).endsWith("format") && value != null && ShortYear.findFirstIn(value).nonEmpty
    }
    val isLegacy = sessions.exists(_.getConfString(SQLConf.LEGACY_TIME_PARSER_POLICY.key).equalsIgnoreCase("LEGACY"))
    if (hasShortYears && isLegacy) LocalDate.now.toString else ""
  }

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
