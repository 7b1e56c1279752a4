package dev.firesteel.sql.files

import scala.concurrent.duration._

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters
import org.apache.spark.sql.types._

/** Watches the rows of a text file for timestamps that may change with the date.
  *
  * Spark reads a time with no date, such as `10:30`, as that time today, in whichever zone the text names.
  */
private[files] final class TodaysTimes(columns: Seq[(DataType, Int)]) {
  import TodaysTimes._

  private val now = System.currentTimeMillis
  private val watched = columns.filter(column => hasTimestamps(column._1)).toArray
  private var isFound = false

  def watch(rows: Iterator[InternalRow]): Iterator[InternalRow] = if (watched.isEmpty) rows
  else
    rows.map { row =>
      isFound ||= watched.exists { case (dataType, ordinal) => isNear(row, ordinal, dataType) }
      row
    }

  /** Until when the rows are sure to stay as they were. A reader's filter may have dropped those that would show it. */
  def expiry(isFiltered: Boolean): Long =
    if (isFound || isFiltered && watched.nonEmpty) (now / ZoneStepMillis + 1) * ZoneStepMillis else Long.MaxValue

  private def isNear(from: SpecializedGetters, at: Int, dataType: DataType): Boolean =
    !from.isNullAt(at) && (dataType match {
      case TimestampType => math.abs(from.getLong(at) / 1000 - now) < NearMillis
      case _ if !hasTimestamps(dataType) => false
      case struct: StructType =>
        val fields = from.getStruct(at, struct.size)
        struct.indices.exists(field => isNear(fields, field, struct(field).dataType))
      case ArrayType(element, _) =>
        val items = from.getArray(at)
        (0 until items.numElements()).exists(isNear(items, _, element))
      case MapType(_, value, _) =>
        val values = from.getMap(at).valueArray()
        (0 until values.numElements()).exists(isNear(values, _, value))
      case _ => true
    })
}

private[sql] object TodaysTimes {

  /** Every zone's midnight falls on a quarter of an hour. */
  val ZoneStepMillis: Long = 15.minutes.toMillis
  private val NearMillis = 26.hours.toMillis

  private def hasTimestamps(dataType: DataType): Boolean = dataType match {
    case struct: StructType => struct.exists(field => hasTimestamps(field.dataType))
    case ArrayType(element, _) => hasTimestamps(element)
    case MapType(_, value, _) => hasTimestamps(value)
    case own: UserDefinedType[_] => hasTimestamps(own.sqlType)
    case _ => dataType == TimestampType
  }
}
