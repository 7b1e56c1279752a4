package dev.firesteel.sql.plan

import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.execution.{CodegenSupport, SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{StructField, StructType}

/** Which operators Spark would run as generated code. That decides when it computes a value, and so which rows fail.
  *
  * It is only for planning, since it reads the session's settings.
  */
private[plan] object Codegen {
  def covers(operator: SparkPlan): Boolean = operator match {
    case generating: CodegenSupport if isOn && generating.supportCodegen =>
      !(operator +: operator.children).exists(plan => areTooMany(plan.output)) &&
      !operator.expressions.exists(_.exists(part => part.isInstanceOf[CodegenFallback] && part.children.nonEmpty))
    case _ => false
  }

  def areTooMany(columns: Seq[Attribute]): Boolean =
    WholeStageCodegenExec.isTooManyFields(
      SQLConf.get,
      StructType(columns.map(column => StructField("", column.dataType)).toArray)
    )

  private def isOn = SQLConf.get.wholeStageEnabled &&
    !SQLConf.get.getConfString(SQLConf.CODEGEN_FACTORY_MODE.key).equalsIgnoreCase("NO_CODEGEN")
}
