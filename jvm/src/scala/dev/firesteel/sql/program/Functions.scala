package dev.firesteel.sql.program

import scala.collection.mutable
import scala.reflect.{ClassTag, classTag}
import scala.util.{Success, Try}

import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions.{Expression, Literal}
import org.apache.spark.sql.types.{DataType, StringType}
import org.apache.spark.unsafe.types.UTF8String

/** The table of scalar functions that have a kernel. Spark is asked for any other, and for one whose row declines it. */
private[firesteel] object Functions {
  private val Groups =
    Seq(LogicFunctions, NumberFunctions, CastFunctions, DateFunctions, TextFunctions, RegexFunctions, NestedFunctions)

  private val byClass = Groups.flatMap(_.rows).groupBy[Class[_]](_.of)

  /** For the manual: each group's heading, and what its rows cover. */
  def listed: Seq[(String, Seq[String])] =
    Groups.map(group => group.heading -> group.rows.map(_.covers).filter(_.nonEmpty).toList)

  private[program] def translate(expression: Expression, translator: Translator): Option[Node] = {
    val rows = byClass.getOrElse(expression.getClass, Nil).iterator
    val nodes = rows.map(row => Unsupported.attempt(row.kernel(new Site(expression, translator))))
    nodes.collectFirst { case Right(node) => node }
  }
}

/** Some rows of the table. */
private[program] abstract class FunctionGroup(val heading: String) {
  val rows: mutable.Buffer[FunctionRow] = mutable.Buffer.empty

  /** @param covers what the manual says of it, unless another row says that
    * @param kernel throws [[Unsupported]] for a use that it cannot compute exactly
    */
  protected def row[E <: Expression: ClassTag](covers: String = "")(kernel: Site[E] => Node): Unit =
    rows += new FunctionRow(classTag[E].runtimeClass, covers, site => kernel(site.asInstanceOf[Site[E]]))
}

private[program] final class FunctionRow(val of: Class[_], val covers: String, val kernel: Site[Expression] => Node)

/** One use of a function in a query. Applying it gives the node of a child. */
private[program] final class Site[+E <: Expression](val expression: E, val translator: Translator) {
  def apply(child: Int): Node = translator(expression.children(child))
  def all: Seq[Node] = expression.children.map(translator(_)).toVector

  def dataType: DataType = expression.dataType
  def typeOf(child: Int): DataType = expression.children(child).dataType
  def scale(child: Int): Int = scaleOf(typeOf(child)).getOrElse(decline)

  def decline: Nothing = throw new Unsupported(expression.prettyName)
  def require(holds: Boolean): Unit = if (!holds) decline

  def literal(child: Int): Any = expression.children(child) match {
    case Literal(value, _) if value != null => value
    case _ => decline
  }

  def int(child: Int): Int = literal(child).asInstanceOf[Int]

  /** A literal that is valid text with no collation. */
  def string(child: Int): String = literal(child) match {
    case text: UTF8String if typeOf(child) == StringType && Bytes(text).isUnicode => text.toString
    case _ => decline
  }

  /** A child that is text with no collation. */
  def text(child: Int): Node = if (typeOf(child) == StringType) apply(child) else decline

  /** The mode belongs to each expression, and releases keep it in different places, so the expression itself is asked. */
  def givesNull(operands: Expression*): Boolean = Try(expression.withNewChildren(operands).eval()) == Success(null)
}
