package org.apache.spark.ui.firesteel

import scala.xml.Node

import org.apache.spark.SparkContext
import org.apache.spark.annotation.Private
import org.apache.spark.storage.memory.firesteel.CoreInternals
import org.apache.spark.ui.firesteel.Servlet.Request
import org.apache.spark.ui.{SparkUI, SparkUITab, UIUtils, WebUIPage}
import org.json4s.JValue
import org.json4s.jackson.JsonMethods

/** The Firesteel tab. Spark puts its own filters and access control in front of both pages. */
private final class FiresteelTab(ui: SparkUI, html: () => Seq[Node], json: () => String)
    extends SparkUITab(ui, "firesteel") {
  tab =>

  private val header = CoreInternals.pageHeader
  private val flags = Seq.fill(header.getParameterCount - 5)(java.lang.Boolean.FALSE)

  attachPage(new WebUIPage("") {
    override def render(request: Request): Seq[Node] =
      header.invoke(UIUtils, Seq[AnyRef](request, "Firesteel", html, tab, None) ++ flags: _*).asInstanceOf[Seq[Node]]

    override def renderJson(request: Request): JValue = JsonMethods.parse(json())
  })
}

@Private object FiresteelTab {
  def uiOf(spark: SparkContext): Option[SparkUI] = spark.ui
  def attach(ui: SparkUI, html: () => Seq[Node], json: () => String): Unit =
    ui.attachTab(new FiresteelTab(ui, html, json))
}
