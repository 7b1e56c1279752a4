package dev.firesteel.sql.program

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.aggregate.{TypedAggregateWithHashMapAsBuffer, TypedImperativeAggregate}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression, GenericInternalRow}
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types.{BinaryType, DataType}

/** The serialized buffer of an aggregate function, made by the function itself from what `lists.rs` has gathered.
  *
  * @param children a group's items and, for a function that counts values, the count of each
  */
private[program] final case class FilledBuffer(filler: Filler, children: Seq[Expression])
    extends Expression
    with CodegenFallback {
  override def dataType: DataType = BinaryType
  override def nullable: Boolean = false

  override def eval(group: InternalRow): Any = {
    val arrays = children.map(_.eval(group).asInstanceOf[ArrayData])
    filler.buffer(arrays.head, arrays.lift(1))
  }

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[Expression]): Expression =
    copy(children = newChildren)
}

private[program] final class Filler(unbound: TypedImperativeAggregate[_]) extends Serializable {
  private val itemType = unbound.children.head.dataType

  private val function = unbound
    .withNewChildren(BoundReference(0, itemType, nullable = false) +: unbound.children.tail)
    .asInstanceOf[TypedImperativeAggregate[AnyRef]]

  @transient private lazy val read = InternalRow.getAccessor(itemType, false)

  def buffer(items: ArrayData, counts: Option[ArrayData]): Array[Byte] =
    function.serialize(filled(items, counts, 0 until items.numElements()))

  private def filled(items: ArrayData, counts: Option[ArrayData], places: Range): AnyRef = (function: AnyRef) match {
    case counting: TypedAggregateWithHashMapAsBuffer =>
      val buffer = counting.createAggregationBuffer()
      for (place <- places) {
        val count = counts.get.getLong(place)
        buffer.changeValue(read(items, place).asInstanceOf[AnyRef], count, _ + count)
      }
      buffer
    case _ =>
      val row = new GenericInternalRow(1)
      var buffer = function.createAggregationBuffer()
      for (place <- places) {
        row.update(0, read(items, place))
        buffer = function.update(buffer, row)
      }
      buffer
  }
}
