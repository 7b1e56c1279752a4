package dev.firesteel.sql.plan

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.analysis.MultiInstanceRelation
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan, OneRowRelation, Project, Statistics}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.execution.{LeafExecNode, SparkPlan, SparkStrategy}
import org.apache.spark.sql.types.{DataType, StringType}
import org.apache.spark.unsafe.types.UTF8String

/** Text that only the driver can make, and that may stand anywhere in a query.
  *
  * Spark builds a function's expression under its catalog's lock, which other queries wait for. So the text is made
  * later, when the optimizer folds this into a constant.
  */
private[firesteel] final case class DriverText(name: String, made: LazyText)
    extends LeafExpression
    with CodegenFallback {
  override def foldable: Boolean = true
  override def nullable: Boolean = false
  override def dataType: DataType = StringType
  override def eval(row: InternalRow): Any = UTF8String.fromString(made.text)
  override def sql: String = s"$name()"
  override def toString: String = sql
}

/** Made once, and always on the driver, also where a plan is sent to executors unfolded. */
private[firesteel] final class LazyText(@transient private val make: () => String) extends Serializable {
  lazy val text: String = make()

  protected def writeReplace(): AnyRef = {
    text.length
    this
  }
}

/** A call that changes something. It is made when its query runs, and never by planning or `EXPLAIN`. */
private[firesteel] final case class DriverAction(name: String, dataType: DataType, @transient act: () => Any)
    extends LeafExpression
    with CodegenFallback {
  override lazy val deterministic: Boolean = false
  override def nullable: Boolean = false
  override def sql: String = s"$name()"
  override def toString: String = sql

  override def eval(row: InternalRow): Any =
    if (act != null) CatalystTypeConverters.convertToCatalyst(act())
    else throw new IllegalStateException(s"Call $name in a SELECT of its own, with no FROM")
}

/** A table whose rows the driver makes when its query runs. */
private[firesteel] final case class DriverTable(output: Seq[Attribute], @transient rows: () => Seq[InternalRow])
    extends LeafNode
    with MultiInstanceRelation {
  override def newInstance(): LogicalPlan = copy(output = output.map(_.newInstance()))
  override def computeStats(): Statistics = Statistics(1 << 20)
  override protected def stringArgs: Iterator[Any] = Iterator(output)
}

private final case class DriverTableExec(output: Seq[Attribute], @transient rows: () => Seq[InternalRow])
    extends LeafExecNode {
  @transient private lazy val made = {
    val unsafe = UnsafeProjection.create(output, output)
    rows().map(unsafe(_).copy(): InternalRow).toArray
  }

  override def executeCollect(): Array[InternalRow] = made
  override protected def doExecute(): RDD[InternalRow] = sparkContext.parallelize(made.toVector, 1)
  override protected def stringArgs: Iterator[Any] = Iterator(output)
}

private[firesteel] object DriverCalls extends SparkStrategy {
  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case table: DriverTable => Seq(DriverTableExec(table.output, table.rows))
    case Project(columns, _: OneRowRelation) if acts(columns) && !columns.exists(SubqueryExpression.hasSubquery) =>
      Seq(DriverTableExec(plan.output, () => Seq(valuesOf(columns))))
    case _ => Nil
  }

  private def acts(columns: Seq[Expression]) = columns.exists(_.exists(_.isInstanceOf[DriverAction]))

  private def valuesOf(columns: Seq[Expression]) = {
    val values = new InterpretedProjection(columns)
    values.initialize(0)
    values(InternalRow.empty)
  }

  /** Makes a text that the optimizer did not fold. Or else the scheduler's thread would, as it serializes a task. */
  object MakeTexts extends Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = {
      for (operator <- plan; expression <- operator.expressions; part <- expression) part match {
        case DriverText(_, made) => made.text
        case _ =>
      }
      plan
    }
  }
}
