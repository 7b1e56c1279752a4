package dev.firesteel.monitor.savings

import dev.firesteel.sql.files.SourceFormat
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Average, Sum}
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.types._

/** Rough nanoseconds that Spark takes for one row. They mostly serve to divide a measured time among its causes. */
private[savings] object RowCosts {
  val PythonFunction = 1000.0
  val OtherOperator = 40.0

  def ofExpression(expression: Expression): Double = expression.children.map(ofExpression).sum + (expression match {
    case _: LeafExpression | _: Alias | _: AggregateExpression => 0
    case _: UserDefinedExpression => 600
    case _ if Heavy.findFirstIn(expression.nodeName).nonEmpty => 300
    case _ if expression.dataType == StringType || expression.dataType.isInstanceOf[DecimalType] => 20
    case _ => 2
  })

  def ofAggregate(keys: Seq[Expression], functions: Seq[Expression]): Double = {
    val ofKeys = keys.map(key => if (key.dataType.isInstanceOf[StringType]) 42 else 23).sum
    // A group keeps such a total as bytes, which each row makes into a BigDecimal and back.
    val ofLongTotals = if (keys.isEmpty) 0 else functions.count(_.exists(isLongTotal)) * 127
    2 + ofKeys + ofLongTotals + functions.map(ofExpression).sum
  }

  /** To shuffle or sort a row, or to join it. */
  def ofMoving(columns: Seq[Attribute]): Double = 80 + columns.map(column => decoding(column.dataType)).sum

  /** What a scan takes whichever columns are wanted, and what it takes for each one. */
  def ofScan(scan: FileSourceScanExec, filter: Option[Pushed]): (Double, DataType => Double) = {
    val names = scan.relation.dataSchema.fieldNames
    val stored = names.length
    // The JSON reader stops parsing a line as soon as it has failed the filter.
    val unread = filter.fold(0.0) { by =>
      (stored - 1 - names.lastIndexWhere(name => by.columns.exists(_.name == name))) * (1 - by.passing)
    }
    SourceFormat.of(scan.relation.fileFormat) match {
      case Some(SourceFormat.Csv) => (500 + 38.0 * stored, parsingCsv)
      case Some(SourceFormat.Json) => (450 + 20.0 * stored + 56.0 * (stored - unread), parsingJson)
      case Some(_) => (1, decoding)
      case None => (20.0 * stored, decoding)
    }
  }

  /** To take values out of vectors that have been read, which is about half of decoding them. */
  def ofTaking(columns: Seq[Attribute]): Double = columns.map(column => decoding(column.dataType)).sum / 2

  private def decoding(dataType: DataType): Double = dataType match {
    case struct: StructType => 5 + struct.map(field => decoding(field.dataType)).sum
    case ArrayType(element, _) => 10 + 4 * decoding(element)
    case MapType(key, value, _) => 10 + 4 * (decoding(key) + decoding(value))
    case _: StringType | BinaryType => 20
    case _ => 7
  }

  /** The total of a decimal has ten more digits than its values. */
  private def isLongTotal(function: Expression) = (function, function.children.map(_.dataType)) match {
    case (_: Sum | _: Average, Seq(decimal: DecimalType)) => decimal.precision + 10 > Decimal.MAX_LONG_DIGITS
    case _ => false
  }

  private def parsingCsv(dataType: DataType): Double = dataType match {
    case TimestampType | TimestampNTZType => 380
    case DateType | _: DecimalType => 310
    case _: StringType => 110
    case _ => 70
  }

  private def parsingJson(dataType: DataType): Double = dataType match {
    case TimestampType | TimestampNTZType => 490
    case DateType => 215
    case _: StructType | _: ArrayType | _: MapType => 20 * decoding(dataType)
    case IntegerType | LongType => 130
    case _ => 170
  }

  private val Heavy = "RegExp|RLike|Split|Json|Csv|Xml|XPath|Md5|Sha|Aes|Levenshtein|Format|GetTimestamp|Unix".r
}
