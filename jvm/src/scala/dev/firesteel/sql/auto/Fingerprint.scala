package dev.firesteel.sql.auto

import java.nio.charset.StandardCharsets.UTF_8

import scala.collection.mutable
import scala.util.Try

import dev.firesteel.sql.PackedValue
import dev.firesteel.sql.program.Effects
import org.apache.commons.codec.binary.Hex
import org.apache.commons.codec.digest.DigestUtils
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.trees.TreePattern.CURRENT_LIKE
import org.apache.spark.sql.types._

/** Writes out one operator's fields, so that two with the same key give the same rows from the same inputs.
  *
  * Spark's canonical form will not do: it reorders sums of floats, and the conditions that guard an error.
  * Whatever is not known here still gets a key, but also an [[obstacle]].
  *
  * @param scope names each column that the operator can use by its place, since its id differs between queries
  * @param keyOf gives the key of a subquery's plan
  */
private[auto] final class Fingerprint(scope: Map[ExprId, String], keyOf: SubqueryExpression => String) {
  private val digest = DigestUtils.getSha256Digest
  private val lambdas = mutable.Map.empty[ExprId, Int]

  /** Why its rows cannot be kept. */
  var obstacle: Option[String] = None

  /** Whether it may act on the order of its rows or on their partitions, or have an effect for each. */
  var seesTasks: Boolean = false

  /** Whether it reads text as a timestamp. Spark takes a time with no date to be today's. */
  var readsTimes: Boolean = false

  /** Whether it depends on when it is planned. */
  var readsClock: Boolean = false

  /** Call it once, at the end. */
  def key(): String = Hex.encodeHexString(digest.digest()).take(32)

  def refuse(reason: String): Unit = obstacle = obstacle.orElse(Some(reason))

  def add(part: Any): Unit = part match {
    case null => text("null")
    case _: LogicalPlan | _: ExprId => ()
    case expression: Expression => addExpression(expression)
    case dataType: DataType => text(dataType.json)
    case bytes: Array[Byte] => addBytes(bytes)
    case items: Iterable[_] =>
      text(s"${items.size} items")
      items.foreach(add)
    case option: Option[_] => add(option.toList)
    case _: String | _: Number | _: Boolean | _: Character | _: Class[_] | _: Enum[_] | _: Enumeration#Value =>
      text(part.toString)
    case product: Product if Fingerprint.isSparks(product) => addFields(product)
    case other =>
      refuse(s"it uses ${other.getClass.getName}")
      text(s"${other.getClass.getName} ${System.identityHashCode(other)}")
  }

  def addFields(product: Product): Unit = {
    text(product.getClass.getName)
    product.productIterator.foreach(add)
  }

  def addRows(rows: Seq[InternalRow], types: Seq[DataType]): Unit = {
    val columns = types.zipWithIndex.map { case (dataType, ordinal) => BoundReference(ordinal, dataType, true) }
    val packed = InterpretedUnsafeProjection.createProjection(columns)
    rows.foreach(row => addBytes(packed(row).getBytes))
  }

  private def addExpression(expression: Expression): Unit = expression match {
    case column: AttributeReference => add(Seq[Any](scope.getOrElse(column.exprId, "made here"), column.dataType))
    case alias: Alias => add(alias.child)
    case variable: NamedLambdaVariable =>
      add(Seq[Any](s"argument ${lambdas.getOrElseUpdate(variable.exprId, lambdas.size)}", variable.dataType))
    case Literal(value, dataType) if !dataType.isInstanceOf[ObjectType] && PackedValue.isKnown(dataType) =>
      add(dataType)
      addRows(Seq(InternalRow(value)), Seq(dataType))
    case subquery: SubqueryExpression => add(Seq[Any](subquery.getClass, subquery.children, keyOf(subquery)))
    case call: UserDefinedExpression =>
      val function = PureFunctions.identify(call)
      if (!function.isVouchedFor || !expression.deterministic) {
        refuse(s"it calls the UDF ${call.name}, which nobody has marked as pure")
        seesTasks = true
      }
      add(Seq[Any](function.identity, expression.dataType, expression.children))
    case _ =>
      check(expression)
      addFields(expression)
  }

  private def check(expression: Expression): Unit = {
    if (!expression.deterministic && expression.children.forall(_.deterministic) || !Effects.isPureItself(expression)) {
      refuse(s"${expression.prettyName} may give another value each time")
      seesTasks = true
    }
    if (expression.children.isEmpty && expression.containsPattern(CURRENT_LIKE))
      usesClock(expression.prettyName)
    if (Fingerprint.hasTime(Fingerprint.typeOf(expression))) {
      val texts = expression.children.filter(Fingerprint.typeOf(_).isInstanceOf[StringType])
      readsTimes ||= texts.exists(!_.foldable)
      if (texts.exists(text => text.foldable && Fingerprint.namesToday(text))) usesClock("today's date")
    }
  }

  private def usesClock(what: String): Unit = {
    readsClock = true
    refuse(s"it uses $what")
  }

  private def text(value: String): Unit = addBytes(value.getBytes(UTF_8))

  private def addBytes(bytes: Array[Byte]): Unit = {
    digest.update(s"${bytes.length}:".getBytes(UTF_8))
    digest.update(bytes)
  }
}

private[auto] object Fingerprint {

  /** What Spark reads as a moment that depends on the clock: some words, and a time with no date. */
  private val Today = """(?is)\s*(now|today|tomorrow|yesterday|T?\d{1,2}:|T\d).*""".r.pattern

  /** Some parts of an expression have none, such as a window's frame, or the field that `withField` adds. */
  def typeOf(expression: Expression): DataType = Try(expression.dataType).getOrElse(NullType)

  def hasTime(dataType: DataType): Boolean = dataType match {
    case struct: StructType => struct.exists(field => hasTime(field.dataType))
    case ArrayType(element, _) => hasTime(element)
    case MapType(key, value, _) => hasTime(key) || hasTime(value)
    case _ => Seq(TimestampType, TimestampNTZType, DateType).contains(dataType)
  }

  private def namesToday(text: Expression) =
    Try(Today.matcher(String.valueOf(text.eval())).matches).getOrElse(true)

  private def isSparks(product: Product) =
    Seq("org.apache.spark.sql.catalyst.", "scala.Tuple").exists(product.getClass.getName.startsWith)
}
