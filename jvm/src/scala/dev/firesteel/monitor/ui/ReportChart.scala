package dev.firesteel.monitor.ui

import java.util.Locale

import scala.xml.Elem

import dev.firesteel.monitor.report.TimelineSample
import dev.firesteel.util.HumanFormat

/** Shares over time, drawn on the server, so that a page needs no script. */
private[ui] object ReportChart {
  private val (left, top, width, height) = (44, 8, 500, 110)

  def poolUse(samples: Seq[TimelineSample]): Elem = {
    val points = samples
      .filter(_.poolBytes > 0)
      .map(sample => sample.time -> sample.poolUsedBytes.toDouble / sample.poolBytes.toDouble)
    draw("Pool use", samples, points)
  }

  /** Of the reads between one sample and the next. */
  def hitRate(samples: Seq[TimelineSample]): Elem = {
    val points = samples.zip(samples.drop(1)).flatMap { case (before, after) =>
      val hits = after.hits - before.hits
      val reads = hits + after.misses - before.misses
      if (reads > 0) Seq(before.time, after.time).map(_ -> hits.toDouble / reads.toDouble) else Nil
    }
    draw("Hit rate", samples, points)
  }

  private def draw(title: String, samples: Seq[TimelineSample], points: Seq[(Long, Double)]): Elem = {
    val span = math.max(samples.last.time - samples.head.time, 1).toDouble
    def y(share: Double) = top + height * (1 - share)
    val line = points.map { case (time, share) =>
      "%.1f,%.1f".formatLocal(Locale.ROOT, left + width * (time - samples.head.time).toDouble / span, y(share))
    }
    def label(x: Int, at: Double, anchor: String, text: String) =
      <text x={x.toString} y={at.toString} text-anchor={anchor} font-size="11" fill="currentColor">{text}</text>
    val grid = Seq(0, 0.5, 1).flatMap { share =>
      val rule = <path d={s"M$left,${y(share)}h$width"} stroke="currentColor" opacity="0.2"></path>
      Seq(rule, label(left - 6, y(share) + 4, "end", HumanFormat.percent(share)))
    }
    <figure>
      <figcaption><strong>{title}</strong></figcaption>
      <svg viewBox="0 0 552 140" width="552" role="img" aria-label={title}>
        {grid}
        {label(left, 134, "start", s"${HumanFormat.seconds(span / 1e3)} ago")}
        {label(left + width, 134, "end", "now")}
        <polyline points={line.mkString(" ")} fill="none" stroke="#1a8cd8" stroke-width="2"></polyline>
      </svg>
    </figure>
  }
}
