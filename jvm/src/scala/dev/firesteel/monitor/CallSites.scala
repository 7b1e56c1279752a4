package dev.firesteel.monitor

import org.apache.spark.SparkContext

/** Finds the line of the user's program that asked for something. */
private[firesteel] object CallSites {

  // Local properties that the Python package sets, since its lines are not on the JVM's stack.
  val PropertyKey: String = "firesteel.callSite"
  val VariableKey: String = "firesteel.variable"
  private val LibraryKey = "firesteel.library"

  private val Library =
    """(?:org\.apache\.(?:spark\.(?:ml|mllib|graphx|sql\.delta)|hudi|iceberg)|org\.graphframes|io\.delta)\.(?:\w+\.)*([A-Z][^$.(]*).*""".r

  private val TableFormat = """(org\.apache\.(spark\.sql\.delta|hudi|iceberg)|io\.delta)\..*""".r.pattern

  private val Framework = Seq(
    Library.regex,
    """(org\.apache\.(spark|hadoop|hive|thrift)|org\.sparkproject|scala|javax?|jdk|sun|com\.(sun|databricks|google\.common))\..*""",
    """dev\.firesteel\.(plugin|monitor|lifecycle|advisor|util|sql\.(auto|plan))\..*""",
    """dev\.firesteel\.Firesteel.?"""
  ).mkString("|").r.pattern
  private val Described = """(?s).* at (.+:\d+)""".r
  private val Reflective = "Accessor|<unknown>|CompletableFuture|FutureTask|ThreadPoolExecutor|^Subject.java|^null:".r

  def ofThisThread(spark: SparkContext): Option[String] = Option(spark.getLocalProperty(PropertyKey)).orElse {
    val caller = new Throwable().getStackTrace.find(call => !Framework.matcher(call.getClassName).matches)
    caller.filterNot(_.getClassName.startsWith("py4j.")).map(call => s"${call.getFileName}:${call.getLineNumber}")
  }

  /** The outermost class of a library that stands between this call and the user's line. */
  def libraryOfThisThread(spark: SparkContext): Option[String] = Option(spark.getLocalProperty(LibraryKey)).orElse {
    val classes = new Throwable().getStackTrace.map(_.getClassName).takeWhile(Framework.matcher(_).matches)
    classes.collect { case Library(name) => name }.filterNot(Set("Predictor", "Pipeline", "Estimator")).lastOption
  }

  /** Whether Delta Lake, Iceberg or Hudi makes this call for its own books. */
  def isOfTableFormat: Boolean =
    new Throwable().getStackTrace
      .map(_.getClassName)
      .takeWhile(Framework.matcher(_).matches)
      .exists(TableFormat.matcher(_).matches)

  /** The source files of the libraries in one of Spark's stack traces. */
  def libraryFilesIn(trace: String): Set[String] =
    trace.split("\n").collect { case call @ Library(_) => call.dropWhile(_ != '(').drop(1).takeWhile(_ != ':') }.toSet

  /** The file and line in one of Spark's descriptions, such as `count at Job.scala:12`, if they are the user's. */
  def in(description: String): Option[String] =
    Option(description).collect { case Described(site) if Reflective.findFirstIn(site).isEmpty => site }
}
