package dev.firesteel.sql

import org.apache.spark.sql.execution.SparkPlan

/** For the operators whose constructors, and so whose `copy`, differ between releases of Spark. */
private[firesteel] object PlanCopies {

  /** The same operator, with `other` in the place of that very argument. */
  def replacing[P <: SparkPlan](operator: P, argument: AnyRef, other: AnyRef): P = {
    val arguments = operator.productIterator.map(_.asInstanceOf[AnyRef]).map(own => if (own eq argument) other else own)
    operator.makeCopy(arguments.toArray).asInstanceOf[P]
  }
}
