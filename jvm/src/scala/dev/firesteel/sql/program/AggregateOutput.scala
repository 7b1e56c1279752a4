package dev.firesteel.sql.program

import scala.collection.mutable

import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, HyperLogLogPlusPlus}
import org.apache.spark.sql.types.{ArrayType, DataType, LongType}

/** The keys and functions of a program's aggregate, and how Spark's rows are made from its results. */
private[program] final class AggregateOutput(
    scope: Scope,
    steps: Steps,
    keys: Seq[Expression],
    aggregates: Seq[AggregateExpression],
    checksEachRow: Boolean
) {
  private val types = mutable.ArrayBuffer.empty[DataType]
  private val keyNodes = mutable.ArrayBuffer.empty[Node]
  private val buffer = mutable.ArrayBuffer.empty[Map[String, Any]]

  /** A sum and an average of the same values share one. */
  private val functions = mutable.LinkedHashMap.empty[Map[String, Any], Int]

  private val results: Seq[Expression] = {
    val accumulations = aggregates.map(accumulationOf).toVector
    val keyResults = scope.forceAll(keys.map(scope.resolve), keys.map(key => () => key.toString)).map(addKey)
    val nodes = scope.nodesOf(accumulations.flatMap(_.args).map(scope.resolve)).iterator
    keyResults ++ aggregates.toVector.zip(accumulations).flatMap { case (aggregate, accumulation) =>
      addFunction(aggregate, accumulation, accumulation.args.toVector.map(_ => nodes.next()))
    }
  }

  /** In the terms of `aggregate/mod.rs`. */
  val fields: Map[String, Any] =
    Map("keys" -> keyNodes.map(steps.add).toVector, "functions" -> functions.keys.toVector, "buffer" -> buffer.toVector)

  def columns: Seq[DataType] = types.toVector

  def finish: Option[Seq[Expression]] = if (results.forall(_.isInstanceOf[BoundReference])) None else Some(results)

  private def accumulationOf(aggregate: AggregateExpression): Accumulation = {
    val site = new AggregateSite(aggregate.aggregateFunction, aggregate.filter, checksEachRow)
    val accumulation = Aggregates.translate(site)
    site.require(!accumulation.lazyArgument.exists(value => scope.wouldFail(scope.resolve(value))))
    accumulation
  }

  /** Keys are grouped by their bytes. Where Spark's keys are equal in more cases, its final half merges those groups. */
  private def addKey(key: Expression): Expression = key match {
    case struct: CreateNamedStruct if struct.valExprs.nonEmpty =>
      CreateNamedStruct(
        struct.nameExprs.zip(struct.valExprs).flatMap { case (name, value) => Seq(name, addKey(value)) }
      )
    case _ =>
      if (!equalsByBytes(key.dataType)) throw new Unsupported("a key with a collation")
      keyNodes += Arguments.as(scope.nodesOf(Seq(key)).head, kindOf(key.dataType))
      addColumn(key.dataType)
  }

  private def addFunction(
      aggregate: AggregateExpression,
      accumulation: Accumulation,
      args: Seq[Node]
  ): Seq[Expression] = {
    val function = aggregate.aggregateFunction
    val inputs = if (function.isInstanceOf[HyperLogLogPlusPlus]) args.map(hashed) else args
    val call = Map[String, Any]("function" -> accumulation.function, "args" -> inputs.map(steps.add))
    val number = functions.getOrElseUpdate(call, functions.size)
    def addPart(part: Any, dataType: DataType, isArray: Boolean = false) = {
      buffer += Map("function" -> number, "part" -> part, "kind" -> kindOf(dataType))
      addColumn(if (isArray) ArrayType(dataType) else dataType)
    }
    accumulation.filledBy match {
      case None =>
        accumulation.parts
          .zip(function.aggBufferAttributes)
          .map { case (part, field) => addPart(part, field.dataType) }
          .toVector
      case Some(filler) =>
        val parts = accumulation.parts.toVector.map {
          case "Items" => addPart("Items", function.children.head.dataType, isArray = true)
          case counts => addPart(counts, LongType, isArray = true)
        }
        Seq(FilledBuffer(new Filler(filler), parts))
    }
  }

  /** As Spark hashes a value for `approx_count_distinct`, which passes over nulls. */
  private def hashed(value: Node): Node = {
    val hash = Kernels.callWith("xxhash64", "Longs", Seq(value, Kernels.exact(42)), Map("of" -> value.kind))
    Kernels.nullUnless(Kernels.not(Kernels.isNull(value)), hash)
  }

  private def addColumn(dataType: DataType): Expression = {
    types += dataType
    BoundReference(types.size - 1, dataType, nullable = true)
  }
}
