package dev.firesteel.monitor.savings

import dev.firesteel.sql.files.SourceFormat
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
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

  def ofAggregate(keys: Seq[Expression], functions: Seq[Expression]): Double =
    2 + keys.size * 20 + functions.map(ofExpression).sum

  /** To shuffle or sort a row, or to join it. */
  def ofMoving(columns: Seq[Attribute]): Double = 80 + columns.map(column => decoding(column.dataType)).sum

  /** What a scan takes whichever columns are wanted, and what it takes for each one. */
  def ofScan(scan: FileSourceScanExec): (Double, DataType => Double) = {
    val stored = scan.relation.dataSchema.size
    SourceFormat.of(scan.relation.fileFormat) match {
      case Some(SourceFormat.Csv) => (150 + 30.0 * stored, parsing)
      case Some(SourceFormat.Json) => (250 + 70.0 * stored, parsing)
      case Some(_) => (1, decoding)
      case None => (20.0 * stored, decoding)
    }
  }

  def decoding(dataType: DataType): Double = dataType match {
    case struct: StructType => 5 + struct.map(field => decoding(field.dataType)).sum
    case ArrayType(element, _) => 10 + 4 * decoding(element)
    case MapType(key, value, _) => 10 + 4 * (decoding(key) + decoding(value))
    case _: StringType | BinaryType => 20
    case _ => 7
  }

  private def parsing(dataType: DataType): Double = dataType match {
    case TimestampType | TimestampNTZType => 400
    case DateType => 120
    case _: DecimalType => 90
    case _: StructType | _: ArrayType | _: MapType => 8 * decoding(dataType)
    case _ => 50
  }

  private val Heavy = "RegExp|RLike|Split|Json|Csv|Xml|XPath|Md5|Sha|Aes|Levenshtein|Format|GetTimestamp|Unix".r
}
