package dev.firesteel.plugin

import java.util.UUID

import scala.collection.concurrent.TrieMap

import com.fasterxml.jackson.databind.JsonNode
import dev.firesteel.monitor.CallSites
import dev.firesteel.monitor.findings.Dialect
import dev.firesteel.monitor.report.Json
import dev.firesteel.monitor.ui.ReportFormats
import dev.firesteel.util.Viewer
import org.apache.spark.sql.{Dataset, SparkSession}
import org.apache.spark.storage.StorageLevel

/** Answers the Python package over Spark Connect. A request and its answer are JSON, and a DataFrame travels as a view.
  *
  * @param atClientsEnd has something done when the session of this thread's client ends
  */
private[firesteel] final class RemoteCalls(services: DriverServices, atClientsEnd: (() => Unit) => Unit) {

  /** By session and id. */
  private val scopes = TrieMap.empty[Viewer, TrieMap[String, AutoCloseable]]

  def answer(session: SparkSession, viewer: Viewer, text: String): String = {
    val request = Json.mapper.readTree(text)
    def field(name: String) = Option(request.get(name)).filterNot(_.isNull)
    // Spark's own call would also uncache the view's plan.
    def drop(view: JsonNode) = session.sessionState.catalog.dropTempView(view.asText)
    val notes = Seq(CallSites.PropertyKey -> field("site"), CallSites.VariableKey -> field("variable"))
    for ((key, value) <- notes) session.sparkContext.setLocalProperty(key, value.map(_.asText).orNull)
    try Json.mapper.writeValueAsString(run(session, viewer, field))
    finally {
      for ((key, _) <- notes) session.sparkContext.setLocalProperty(key, null)
      field("view").foreach(drop)
      field("unused").foreach(_.forEach(drop(_)))
    }
  }

  private def run(session: SparkSession, viewer: Viewer, field: String => Option[JsonNode]): Any = {
    lazy val data: Dataset[_] = session.table(field("view").get.asText)
    def name = field("name").map(_.asText).orNull
    def count = field("count").get.asInt
    def opened(scope: AutoCloseable) = {
      val id = UUID.randomUUID.toString
      scopesOf(viewer)(id) = scope
      id
    }
    field("call").get.asText match {
      case "report" =>
        new ReportFormats(services.report(field("check").get.asBoolean).shownTo(viewer, Dialect.Python)).all
      case "cached" => opened(services.manage(data).hold(name, field("level").map(levelOf))._2)
      case "releasing" => opened(services.releaser.openReleasing(viewer))
      case "close" => scopesOf(viewer).remove(name).map(_.close()).nonEmpty
      case "keep_last" =>
        scopesOf(viewer)
        val kept = services.manage(data).keepLast(name, count)
        // If its plan was cut, the client goes on from a view of the new one.
        Some(kept).filterNot(_.queryExecution.analyzed.sameResult(data.queryExecution.analyzed)).map { cut =>
          val view = s"firesteel_${UUID.randomUUID.toString.filter(_ != '-')}"
          cut.createTempView(view)
          view
        }
      case "release_after" => services.manage(data).releaseAfter(count) != null
      case "release" => services.releaser.releaseMatching(name, viewer)
      case "advise" => services.advisor.advise(data, count, field("replicas").get.asInt).fields
      case "warm" => FileCalls.warm(data)
      case "forget" => FileCalls.forget(session, name)._1
      case other =>
        throw new IllegalArgumentException(
          s"This server's Firesteel has no call $other. Give the client the same release."
        )
    }
  }

  /** A client that goes leaves nothing held. */
  private def scopesOf(viewer: Viewer) = scopes.getOrElseUpdate(
    viewer, {
      atClientsEnd { () =>
        scopes.remove(viewer).foreach(_.values.foreach(_.close()))
        services.releaser.endLoops(viewer)
      }
      TrieMap.empty[String, AutoCloseable]
    }
  )

  private def levelOf(parts: JsonNode) = {
    def flag(at: Int) = parts.get(at).asBoolean
    StorageLevel(flag(0), flag(1), flag(2), flag(3), parts.get(4).asInt)
  }
}
