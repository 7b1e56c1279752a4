package dev.firesteel.sql.auto

import dev.firesteel.util.{BestEffort, LruMap}
import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent}

/** Clears up after a Thrift or Spark Connect session as it ends. Both servers are optional, so it goes by names. */
private[firesteel] final class ClientSessions(spark: SparkContext, results: KeptResults) extends SparkListener {

  /** By the job group of a Thrift statement, or the job tag of a Connect operation. */
  private val sessions = new LruMap[String, String](10000)

  private val endings = new LruMap[String, () => Unit](10000)

  /** For the session that this thread works for. It is called on a listener's thread. */
  def atEnd(ending: () => Unit): Unit = synchronized(current.foreach(endings.put(_, ending)))

  /** The session that this thread works for, once the listeners have caught up. */
  private[auto] def current: Option[String] = synchronized {
    val marks = Option(spark.getLocalProperty("spark.jobGroup.id")) ++ spark.getJobTags()
    marks.flatMap(mark => Option(sessions.get(mark))).headOption
  }

  override def onOtherEvent(event: SparkListenerEvent): Unit = BestEffort("follow a client's session") {
    def field(name: String) = String.valueOf(event.getClass.getMethod(name).invoke(event))
    def started(mark: String) = synchronized(sessions.put(field(mark), field("sessionId")))
    event.getClass.getSimpleName match {
      case "SparkListenerThriftServerOperationStart" => started("groupId")
      case "SparkListenerConnectOperationStarted" => started("jobTag")
      case "SparkListenerThriftServerSessionClosed" | "SparkListenerConnectSessionClosed" =>
        results.closed(field("sessionId"))
        synchronized(Option(endings.remove(field("sessionId")))).foreach(_())
      case _ =>
    }
  }
}
