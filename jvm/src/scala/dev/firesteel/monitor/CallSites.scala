package dev.firesteel.monitor

import org.apache.spark.SparkContext

/** Finds the line of the user's program that asked for something. */
private[firesteel] object CallSites {

  /** A local property that the Python package sets, since its lines are not on the JVM's stack. */
  val PropertyKey: String = "firesteel.callSite"

  private val Framework = Seq(
    """(org\.apache\.spark|org\.sparkproject|scala|java|jdk|sun|com\.sun)\..*""",
    """dev\.firesteel\.(plugin|monitor|lifecycle|advisor|util)\..*""",
    """dev\.firesteel\.Firesteel.?"""
  ).mkString("|").r.pattern
  private val Described = """(?s).* at (.+:\d+)""".r
  private val Reflective = "Accessor|<unknown>|CompletableFuture|FutureTask|ThreadPoolExecutor|^null:".r

  def ofThisThread(spark: SparkContext): Option[String] = Option(spark.getLocalProperty(PropertyKey)).orElse {
    val caller = new Throwable().getStackTrace.find(call => !Framework.matcher(call.getClassName).matches)
    caller.filterNot(_.getClassName.startsWith("py4j.")).map(call => s"${call.getFileName}:${call.getLineNumber}")
  }

  /** The file and line in one of Spark's descriptions, such as `count at Job.scala:12`, if they are the user's. */
  def in(description: String): Option[String] =
    Option(description).collect { case Described(site) if Reflective.findFirstIn(site).isEmpty => site }
}
