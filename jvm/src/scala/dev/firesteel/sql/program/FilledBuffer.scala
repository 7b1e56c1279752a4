package dev.firesteel.sql.program

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.aggregate.{TypedAggregateWithHashMapAsBuffer, TypedImperativeAggregate}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.expressions.{BoundReference, GenericInternalRow, LeafExpression}
import org.apache.spark.sql.types.{BinaryType, DataType}

/** The serialized buffer of an aggregate function, made by the function itself from what `lists.rs` has gathered.
  *
  * @param first the ordinal of a group's items. Then comes how many of them Spark would have had before it began to
  *   sort, and then, for a function that counts values, the count of each.
  */
private[program] final case class FilledBuffer(unbound: TypedImperativeAggregate[_], first: Int)
    extends LeafExpression
    with CodegenFallback {
  private val itemType = unbound.children.head.dataType

  private val function = unbound
    .withNewChildren(BoundReference(0, itemType, nullable = false) +: unbound.children.tail)
    .asInstanceOf[TypedImperativeAggregate[AnyRef]]

  override def dataType: DataType = BinaryType
  override def nullable: Boolean = false

  override def eval(group: InternalRow): Any = {
    val (count, unsorted) = (group.getArray(first).numElements(), group.getInt(first + 1))
    val buffer = filled(group, unsorted, count)
    if (unsorted == 0) function.serialize(buffer)
    else function.serialize(function.merge(buffer, function.deserialize(function.serialize(filled(group, 0, unsorted)))))
  }

  private def filled(group: InternalRow, from: Int, until: Int): AnyRef = {
    val (items, read) = (group.getArray(first), InternalRow.getAccessor(itemType, false))
    (function: AnyRef) match {
      case counting: TypedAggregateWithHashMapAsBuffer =>
        val (buffer, counts) = (counting.createAggregationBuffer(), group.getArray(first + 2))
        for (item <- from until until) {
          val count = counts.getLong(item)
          buffer.changeValue(read(items, item).asInstanceOf[AnyRef], count, _ + count)
        }
        buffer
      case _ =>
        val row = new GenericInternalRow(1)
        var buffer = function.createAggregationBuffer()
        for (item <- from until until) {
          row.update(0, read(items, item))
          buffer = function.update(buffer, row)
        }
        buffer
    }
  }
}
