package dev.firesteel.monitor.ui

import java.util.Locale

import dev.firesteel.monitor.report.ReportData
import org.apache.spark.SparkContext
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionInfo, LeafExpression}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.{FunctionIdentifier, InternalRow}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.types.{DataType, StringType}
import org.apache.spark.unsafe.types.UTF8String

/** `firesteel_report([format [, check_sources]])`, for clients that have no JVM. */
private[firesteel] final class ReportFunction(report: (SparkContext, Boolean) => ReportData) {
  import ReportFunction._

  val description: (FunctionIdentifier, ExpressionInfo, Seq[Expression] => Expression) =
    (new FunctionIdentifier(Name), new ExpressionInfo(getClass.getName, Name), call)

  private def call(arguments: Seq[Expression]): Expression = {
    def refuse() = throw new IllegalArgumentException(
      s"$Name takes a format ('json', 'text' or 'html'), and then true to check sources"
    )
    if (arguments.size > 2 || !arguments.forall(_.foldable)) refuse()
    val values = arguments.map(argument => String.valueOf(argument.eval(null)).toLowerCase(Locale.ROOT))
    val render = Formats.getOrElse(values.headOption.getOrElse("json"), refuse())
    val spark = SparkSession.active.sparkContext
    ReportCall(new LazyText(() => render(new ReportFormats(report(spark, values.lift(1).contains("true"))))))
  }
}

private[firesteel] object ReportFunction {
  private[ui] val Name = "firesteel_report"
  private val Formats =
    Map[String, ReportFormats => String](
      "json" -> (_.json),
      "text" -> (_.text),
      "html" -> (_.html),
      "python" -> (_.all)
    )

  /** Makes a report that the optimizer did not fold. Or else the scheduler's thread would, as it serializes a task. */
  object MakeBeforeExecution extends Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = {
      for (operator <- plan; expression <- operator.expressions; part <- expression) part match {
        case ReportCall(report) => report.text
        case _ =>
      }
      plan
    }
  }
}

/** Spark builds a function's expression under its catalog's lock, which other queries wait for. So the report is made
  * later, when the optimizer folds this into a constant.
  */
private final case class ReportCall(report: LazyText) extends LeafExpression with CodegenFallback {
  override def foldable: Boolean = true
  override def nullable: Boolean = false
  override def dataType: DataType = StringType
  override def eval(row: InternalRow): Any = UTF8String.fromString(report.text)
  override def sql: String = s"${ReportFunction.Name}()"
  override def toString: String = sql
}

/** Made once, and always on the driver, also where a plan is sent to executors unfolded. */
private final class LazyText(@transient private val make: () => String) extends Serializable {
  lazy val text: String = make()

  protected def writeReplace(): AnyRef = {
    text.length
    this
  }
}
