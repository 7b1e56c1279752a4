package dev.firesteel.monitor.ui

import com.fasterxml.jackson.databind.JsonNode
import dev.firesteel.monitor.report.{Json, ReportData}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.{DoubleType, LongType, StructType}
import org.apache.spark.unsafe.types.UTF8String

/** A part of the report as a table of SQL. Its columns are the keys of the JSON, and a map is its JSON text. */
private[firesteel] final class ReportTable(
    val name: String,
    val about: String,
    columns: String,
    part: ReportData => Seq[AnyRef]
) {
  lazy val schema: StructType = StructType.fromDDL(columns)

  def rowsOf(report: ReportData): Seq[InternalRow] = part(report).map { row =>
    val values = Json.mapper.valueToTree[JsonNode](row)
    InternalRow.fromSeq(schema.map { column =>
      val value = values.get(column.name)
      column.dataType match {
        case _ if value.isNull => null
        case LongType => value.asLong
        case DoubleType => value.asDouble
        case _ => UTF8String.fromString(if (value.isTextual) value.asText else value.toString)
      }
    })
  }
}

private[firesteel] object ReportTable {
  private val OfCaches = "id long, name string, kind string, call_site string, level string, cached_partitions long, " +
    "partitions long, memory_bytes long, native_bytes long, disk_bytes long, raw_bytes long, hits long, misses long, " +
    "hit_rate double, recomputes long, evictions long, evicted_by string, idle_seconds double, build_seconds double, " +
    "saved_seconds double, owner string, library string"

  val all: Seq[ReportTable] = Seq(
    new ReportTable("caches", "this session's caches, and what each has saved", OfCaches, _.caches),
    new ReportTable("released", "the caches that this session has lately released", OfCaches, _.released),
    new ReportTable(
      "files",
      "the tables and paths that this session has read with the file cache on",
      "name string, format string, bytes long, hits long, misses long, saved_seconds double, not_kept string",
      _.files
    ),
    new ReportTable(
      "findings",
      "what this session should change, the largest first",
      "kind string, name string, call_site string, message string, fix string, evidence string, owner string",
      _.findings
    ),
    new ReportTable(
      "executors",
      "each executor's room for caches",
      "id string, host string, blocks long, pool_used_bytes long, pool_bytes long, heap_used_bytes long, " +
        "heap_bytes long, disk_bytes long",
      _.executors
    )
  )
}
