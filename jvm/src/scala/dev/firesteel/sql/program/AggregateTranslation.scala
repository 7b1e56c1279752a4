package dev.firesteel.sql.program

import scala.collection.mutable
import scala.util.Try

import dev.firesteel.sql.SqlColumnLayout
import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{Product => _, _}
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.types.{DataType, DoubleType, LongType}

/** Adds the partial half of an aggregate to a program, with Spark's own buffers as its result. Throws [[Unsupported]]. */
private[firesteel] final class AggregateTranslation(
    translator: Translator,
    keys: Seq[Expression],
    aggregates: Seq[AggregateExpression]
) {
  import AggregateTranslation._

  private val terms = translator.terms

  /** A sum and an average of the same values share one. */
  private val functions = mutable.LinkedHashMap.empty[(Product, Term), Int]

  if (keys.size > MaxKeys) throw new Unsupported(s"more than $MaxKeys keys")
  private val keyTerms = keys.map(keyOf)
  private val buffer = aggregates.flatMap(bufferOf)
  translator.program.aggregate = Some(
    (
      keyTerms.zip(keys).map { case (term, key) => (term.id, codeOf(key.dataType)) },
      functions.keys.toVector.map { case (function, input) => (function, input.id) },
      buffer
    )
  )

  /** Whether the bits of its result depend on the order of rows. */
  val isOrdered: Boolean = functions.keys.exists { case (function, _) => function == FloatSum || function == Moments }

  val isFallible: Boolean = keyTerms.exists(_.isFallible) || functions.keys.exists { case (function, input) =>
    input.isFallible || function.productElement(0) == CheckedSum
  }

  /** The scan takes every NaN for one key, and -0.0 for 0.0. */
  private def keyOf(key: Expression): Term = key match {
    case named: Alias => keyOf(named.child)
    case KnownFloatingPointNormalized(NormalizeNaNAndZero(value)) => translator(value)
    case _ if isFloat(key.dataType) => throw new Unsupported("a float key that is not normalised")
    case _ => translator(key)
  }

  private def bufferOf(aggregate: AggregateExpression): Seq[Product] = {
    val function = aggregate.aggregateFunction
    val types = function.aggBufferAttributes.map(_.dataType)
    def refuse = throw new Unsupported(
      s"${function.prettyName} of ${function.children.map(_.dataType.simpleString).mkString(", ")}"
    )
    def argument = function.children.head
    def add(kind: Product, input: Term, inputType: DataType, parts: Int*): Seq[Product] = {
      // Spark's generated code may compute a function's argument ahead of its filter.
      if (aggregate.filter.nonEmpty && input.isFallible) translator.program.checks :+= input.id
      // A row that the filter drops is as good as a null.
      val filtered = aggregate.filter.fold(input)(filter =>
        terms.choose(translator(filter), input, translator.literal(null, inputType))
      )
      if (parts.size != types.size) refuse
      val number = functions.getOrElseUpdate((kind, filtered), functions.size)
      parts.zip(types).map { case (part, dataType) => (number, part, codeOf(dataType)) }
    }
    def summing(parts: Int*): Seq[Product] = (argument.dataType, types.head) match {
      case (from, DoubleType) if isFloat(from) => add(FloatSum, translator(argument), from, parts: _*)
      case (from, DoubleType) if isIntegral(from) =>
        add(FloatSum, terms.toFloat(translator(argument), 0, single = false), DoubleType, parts: _*)
      case (from, LongType) if isIntegral(from) && wraps(function) =>
        add(WrappingSum, translator(argument), from, parts: _*)
      case (from, total) if scaleOf(from).nonEmpty && scaleOf(from) == scaleOf(total) =>
        add((CheckedSum, rangeOf(total).get._2), translator(argument), from, parts: _*)
      case _ => refuse
    }
    function match {
      case _ if aggregate.mode != Partial || aggregate.isDistinct => refuse
      case _: Count => add(Counting, presenceOfAll(function.children, aggregate.filter.isEmpty), LongType, Parts.Count)
      case _: Sum => if (types.size == 1) summing(Parts.ValueOrNull) else summing(Parts.ValueOrZero, Parts.IsEmpty)
      case _: Average => summing(Parts.ValueOrZero, Parts.Count)
      case _: Min | _: Max =>
        add((Extreme, function.isInstanceOf[Max]), translator(argument), argument.dataType, Parts.ValueOrNull)
      case _: StddevPop | _: StddevSamp | _: VariancePop | _: VarianceSamp if argument.dataType == DoubleType =>
        add(Moments, translator(argument), DoubleType, Parts.FloatCount, Parts.Mean, Parts.Squares)
      case _ => refuse
    }
  }

  /** Spark does not compute what it knows is not null. `mayBeAnyType` spares a step where nothing chooses the term. */
  private def presenceOfAll(values: Seq[Expression], mayBeAnyType: Boolean): Term =
    values.filter(_.nullable).map(translator.presence) match {
      case Seq(only) if mayBeAnyType => only
      case several =>
        val isAnyNull = several.map(terms.isNull).reduceOption(terms.or)
        isAnyNull.fold(terms.exact(1))(terms.choose(_, translator.literal(null, LongType), terms.exact(1)))
    }

  private def wraps(function: AggregateFunction): Boolean = function match {
    case sum: Sum if sum.aggBufferAttributes.size == 1 =>
      val overflow = Seq(Literal(Long.MaxValue), Literal(1L))
      sum.mergeExpressions
        .flatMap(_.collect { case add: Add => add })
        .exists(add => Try(add.withNewChildren(overflow).eval()).toOption.contains(Long.MinValue))
    case _ => false
  }

  private def codeOf(dataType: DataType) = SqlColumnLayout.stored(dataType).code
}

/** The codes of `program.rs` and `accumulators.rs`. */
private object AggregateTranslation {

  /** One word has a bit for each null. */
  private final val MaxKeys = 63

  private val Counting = Tuple1(0)
  private final val CheckedSum = 1
  private val WrappingSum = Tuple1(2)
  private val FloatSum = Tuple1(3)
  private final val Extreme = 4
  private val Moments = Tuple1(5)

  private[program] object Parts {
    final val ValueOrNull = 0
    final val ValueOrZero = 1
    final val Count = 2
    final val IsEmpty = 3
    final val FloatCount = 4
    final val Mean = 5
    final val Squares = 6
  }
}
