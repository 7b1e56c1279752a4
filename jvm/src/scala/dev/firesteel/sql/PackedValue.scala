package dev.firesteel.sql

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.types.{BinaryType, DataType}

/** The general path: a value of a type that has no [[SqlColumnLayout]], as the bytes of a row that holds only it. */
private[sql] final case class PackedValue(child: Expression) extends UnaryExpression with CodegenFallback {
  @transient private lazy val project = UnsafeProjection.create(Array(child.dataType))

  override def dataType: DataType = BinaryType
  override protected def nullSafeEval(value: Any): Any = project(InternalRow(value)).copy().getBytes
  override protected def withNewChildInternal(newChild: Expression): Expression = copy(child = newChild)
}

private[sql] final case class UnpackedValue(child: Expression, dataType: DataType)
    extends UnaryExpression
    with CodegenFallback {

  override protected def nullSafeEval(value: Any): Any = {
    val (row, bytes) = (new UnsafeRow(1), value.asInstanceOf[Array[Byte]])
    row.pointTo(bytes, bytes.length)
    InternalRow.getAccessor(dataType, true)(row, 0)
  }

  override protected def withNewChildInternal(newChild: Expression): Expression = copy(child = newChild)
}

private[sql] object PackedValue {
  def whereUnknown(types: Seq[DataType], rows: Iterator[InternalRow]): Iterator[InternalRow] =
    if (types.forall(isKnown)) rows
    else {
      val columns = types.zipWithIndex.map { case (dataType, ordinal) =>
        val column = BoundReference(ordinal, dataType, nullable = true)
        if (isKnown(dataType)) column else PackedValue(column)
      }
      rows.map(UnsafeProjection.create(columns))
    }

  /** Reads a column from a row of stored values. */
  def restored(dataType: DataType, ordinal: Int): Expression =
    if (isKnown(dataType)) BoundReference(ordinal, dataType, nullable = true)
    else UnpackedValue(BoundReference(ordinal, BinaryType, nullable = true), dataType)

  def isKnown(dataType: DataType): Boolean = SqlColumnLayout.of(dataType).nonEmpty
}
