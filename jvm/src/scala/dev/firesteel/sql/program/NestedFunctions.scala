package dev.firesteel.sql.program

import dev.firesteel.sql.program.Kernels._
import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StringType, StructType}

private[program] object NestedFunctions extends FunctionGroup("Arrays, maps and structs") {
  row[GetStructField]("the fields of a struct") { f =>
    f.expression.child match {
      case made: CreateNamedStruct if made.valExprs.forall(_.isInstanceOf[Computed]) =>
        f.translator(made.valExprs(f.expression.ordinal))
      case _ => field(native(f), f.typeOf(0).asInstanceOf[StructType], f.expression.ordinal)
    }
  }

  row[CreateNamedStruct]("`struct`") { f =>
    val kinds = f.expression.valExprs.map(value => kindOf(value.dataType)).toVector
    f.require(kinds.nonEmpty)
    callWith("struct", "Text", f.expression.valExprs.map(f.translator(_)), Map("kinds" -> kinds))
  }

  row[Size]("`size`") { f =>
    val items = lengthOf(f)
    if (f.expression.legacySizeOfNull) choose(isNull(items), exact(-1), items) else items
  }

  row[ArrayContains]("`array_contains` and a map's value, in a cached column and for a literal") { f =>
    val (_, place) = search(f, f.typeOf(0).asInstanceOf[ArrayType].elementType)
    nullUnless(less(exact(-2), place), less(exact(-1), place))
  }
  row[GetMapValue]()(valueOfKey)

  row[GetArrayItem]("an item of an array, or of `split` by plain text")(f => itemAt(f, f(1), f.expression.failOnError))
  row[ElementAt]()(f => if (f.typeOf(0).isInstanceOf[MapType]) valueOfKey(f) else itemFromOne(f))

  def field(struct: Node, of: StructType, ordinal: Int): Node = {
    val options = Map[String, Any]("ordinal" -> ordinal, "fields" -> of.size)
    callWith("struct_field", kindOf(of(ordinal).dataType), Seq(struct), options, boundOf(of(ordinal).dataType))
  }

  // These take an array that has been computed.
  def length(array: Node): Node = callWith("array_length", "Ints", Seq(array), bound = Int.MaxValue)
  def item(array: Node, index: Node, dataType: DataType): Node =
    callWith("array_item", kindOf(dataType), Seq(array, index), bound = boundOf(dataType))

  /** If Spark must make the first child, it had better be asked for the part that is wanted. */
  private def native(f: Site[Expression]) = if (f(0).risks.asks) f.decline else f(0)

  private def lengthOf(f: Site[Expression]) = Stored.of(f.expression.children.head) match {
    case Some(stored) => stored.length
    case None => if (f.typeOf(0).isInstanceOf[ArrayType]) length(native(f)) else f.decline
  }

  private def itemFromOne(f: Site[ElementAt]) = {
    f.require(f.int(1) > 0)
    val item = itemAt(f, exact(f.int(1) - 1), f.expression.failOnError)
    f.expression.defaultValueOutOfBound match {
      // This is `split_part`, whose array has no null.
      case Some(default) if f.expression.left.isInstanceOf[StringSplitSQL] =>
        val text = f.translator(f.expression.left.children.head)
        choose(and(isNull(item), not(isNull(text))), f.translator(default), item)
      case Some(_) => f.decline
      case None => item
    }
  }

  private def search(f: Site[Expression], itemType: DataType): (Stored, Node) = {
    f.require(f.literal(1) != null && f.typeOf(1) == itemType && isComparable(itemType) && !isFloat(itemType))
    val searched = f.expression.children.head
    val stored =
      Stored.of(searched).orElse(Stored.of(Computed(f(0), f.typeOf(0))(searched.toString))).getOrElse(f.decline)
    (stored, stored.find(f(1)))
  }

  private def valueOfKey(f: Site[Expression]): Node = {
    val (map, place) = search(f, f.typeOf(0).asInstanceOf[MapType].keyType)
    map.at(nullUnless(less(exact(-1), place), place), side = 1).value(f.dataType)
  }

  private def itemAt(f: Site[Expression], index: Node, failsOutside: Boolean): Node = f.expression.children.head match {
    case split @ (_: StringSplit | _: StringSplitSQL) => partOf(new Site(split, f.translator), index, failsOutside)
    case array =>
      // Spark narrows a larger index to an int.
      f.require(index.bound <= -BigInt(Int.MinValue))
      val isInside = and(lessOrEqual(exact(0), index), less(index, lengthOf(f)))
      val found = Stored.of(array) match {
        case Some(stored) if !index.risks.mayBeUnusual => stored.at(nullUnless(isInside, index)).value(f.dataType)
        case _ => item(native(f), index, f.dataType)
      }
      if (failsOutside) failsUnless(not(isTrue(not(isInside))), found) else found
  }

  private def partOf(split: Site[Expression], index: Node, failsOutside: Boolean): Node = {
    val separator = split.expression match {
      case _: StringSplit if split.int(2) <= 0 => RegexFunctions.literally(split.string(1))
      case _: StringSplitSQL if split.string(1).nonEmpty => Some(split.string(1))
      case _ => None
    }
    val options = (separator, index.operation) match {
      case (Some(text), Operation.Literal(Constant.Exact(nth))) if nth >= 0 && nth.isValidInt =>
        Map[String, Any]("separator" -> text, "index" -> nth)
      case _ => split.decline
    }
    val part = callWith("split_part", kindOf(StringType), Seq(split.text(0)), options, risks = Risks.Unusual)
    if (failsOutside) failsUnless(or(not(isNull(part)), isNull(split(0))), part) else part
  }
}
