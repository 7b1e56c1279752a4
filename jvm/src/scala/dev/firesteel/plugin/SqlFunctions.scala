package dev.firesteel.plugin

import java.util.Locale

import dev.firesteel.monitor.findings.Dialect
import dev.firesteel.monitor.report.ReportData
import dev.firesteel.monitor.ui.{ReportFormats, ReportTable}
import dev.firesteel.sql.Owners
import dev.firesteel.sql.plan.{DriverAction, DriverCalls, DriverTable, DriverText, LazyText}
import dev.firesteel.util.{Release, Viewer}
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, Expression, ExpressionInfo}
import org.apache.spark.sql.types.{DataType, LongType, StringType}
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}

/** Firesteel's calls for clients that have no JVM. Each acts for the session that makes it. See docs/sql.md. */
private[firesteel] object SqlFunctions {
  private val Formats = Map[String, ReportFormats => String]("json" -> (_.json), "text" -> (_.text), "html" -> (_.html))

  /** It also answers where Firesteel is off. */
  def addStatus(extensions: SparkSessionExtensions): Unit =
    add(extensions, "status", "() - Whether Firesteel is on, the time that it has saved and the room that it takes.") {
      call =>
        call.texts(0, 0)
        DriverText(call.name, new LazyText(() => Absence.statusOf(call.session.sparkContext)))
    }

  def addAll(extensions: SparkSessionExtensions): Unit = {
    addStatus(extensions)
    add(
      extensions,
      "report",
      "([format [, check_sources]]) - This session's report, as 'json', 'text' or 'html'. With true, it also looks for stale caches."
    ) { call =>
      val options = call.texts(0, 2).map(_.toLowerCase(Locale.ROOT))
      val render = Formats.getOrElse(options.headOption.getOrElse("json"), call.refuse())
      DriverText(
        call.name,
        new LazyText(() => render(new ReportFormats(call.report(options.lift(1).contains("true")))))
      )
    }
    action(
      extensions,
      "warm",
      "(table) - Keeps all of a table or a view in the file cache now. Says what it could not keep.",
      StringType
    ) { (call, table) =>
      Some(FileCalls.warm(call.session.table(table)))
        .filter(_.nonEmpty)
        .fold(s"Firesteel has kept $table.")(_.mkString(" "))
    }
    action(
      extensions,
      "forget",
      "(path or table) - Empties the file cache of it, and returns the bytes freed.",
      LongType
    ) { (call, path) =>
      FileCalls.forget(call.session, path)._1
    }
    action(
      extensions,
      "release",
      "(pattern) - Releases this session's caches whose names match, with * and ? as wildcards. Returns how many.",
      LongType
    )((call, pattern) => call.services.releaser.releaseMatching(pattern, call.viewer).toLong)
    action(extensions, "python", "(request) - What Firesteel's Python package calls over Spark Connect.", StringType) {
      (call, request) => call.services.remoteCalls.answer(call.session, call.viewer, request)
    }
    ReportTable.all.foreach(addTable(extensions, _))
    extensions.injectPlannerStrategy(_ => DriverCalls)
  }

  /** Made as its query is analyzed, on the thread of the session that runs it. */
  private final class Call(val name: String, usage: String, arguments: Seq[Expression]) {
    val session: SparkSession = SparkSession.active
    val viewer: Viewer = Owners.viewerOf(session)

    def services: DriverServices = DriverServices.of(session.sparkContext)
    def report(checkSources: Boolean): ReportData = services.report(checkSources).shownTo(viewer, Dialect.Sql)
    def refuse(): Nothing = throw new IllegalArgumentException(s"Call it with constants, as $name$usage")

    def texts(least: Int, most: Int): Seq[String] =
      if (arguments.size < least || arguments.size > most || !arguments.forall(_.foldable)) refuse()
      else arguments.map(argument => Option(argument.eval(null)).getOrElse(refuse()).toString)
  }

  private def action(extensions: SparkSessionExtensions, verb: String, usage: String, result: DataType)(
      act: (Call, String) => Any
  ): Unit = add(extensions, verb, usage) { call =>
    val text = call.texts(1, 1).head
    DriverAction(call.name, result, () => act(call, text))
  }

  private def add(extensions: SparkSessionExtensions, verb: String, usage: String)(make: Call => Expression): Unit = {
    val name = s"firesteel_$verb"
    extensions.injectFunction(
      (new FunctionIdentifier(name), infoOf(name, usage), values => make(new Call(name, usage, values)))
    )
  }

  private def addTable(extensions: SparkSessionExtensions, table: ReportTable): Unit = {
    val (name, usage) = (s"firesteel_${table.name}", s"() - A table of ${table.about}. Use it after FROM.")
    def make(arguments: Seq[Expression]) = {
      val call = new Call(name, usage, arguments)
      call.texts(0, 0)
      val columns = table.schema.map(column => AttributeReference(column.name, column.dataType)())
      DriverTable(columns, () => table.rowsOf(call.report(checkSources = false)))
    }
    extensions.injectTableFunction((new FunctionIdentifier(name), infoOf(name, usage), make))
  }

  private def infoOf(name: String, usage: String) =
    new ExpressionInfo(
      getClass.getName.stripSuffix("$"),
      null,
      name,
      s"_FUNC_$usage",
      "",
      "",
      "",
      "",
      Release.Version,
      "",
      ""
    )
}
