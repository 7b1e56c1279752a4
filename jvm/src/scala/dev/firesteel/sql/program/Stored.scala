package dev.firesteel.sql.program

import dev.firesteel.sql.PackedValue
import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions.{Expression, GetArrayStructFields, GetStructField}
import org.apache.spark.sql.types.DataType

/** Where a column, or something nested in one, lies in the batches. Reading it needs nothing else of that column.
  *
  * @param item the place of each row's item, if the path leads through an array or a map
  * @param inItems of an array that is one field of each of these items, the path to that field
  */
private[program] final case class Stored(path: Vector[Int], item: Option[Node], inItems: Vector[Int] = Vector.empty) {
  def value(dataType: DataType): Node = Kernels.column(path, item, "Value", kindOf(dataType), boundOf(dataType))

  /** Of an array or a map. */
  def length: Node = Kernels.column(path, item, "Length", "Ints", Int.MaxValue)

  /** The place of the first item or key that equals a literal. Otherwise it is -1, or -2 if some item is null. */
  def find(wanted: Node): Node =
    new Node(Operation.Find((path :+ 0) ++ inItems, item, wanted), "Ints", Int.MaxValue, item.fold(Risks.None)(_.risks))

  /** An item of each array, or with `side` 1 a value of each map. It is null where `index` is. */
  def at(index: Node, side: Int = 0): Stored = {
    val start = Kernels.column(path, item, "Start", "Ints", Int.MaxValue)
    Stored((path :+ side) ++ inItems, Some(Kernels.add(start, index)))
  }
}

private[program] object Stored {

  /** A type with no layout is stored as bytes, so nothing inside it can be reached. */
  def of(expression: Expression): Option[Stored] = expression match {
    case Computed(node, dataType) if PackedValue.isKnown(dataType) =>
      node.operation match {
        case Operation.Column(path, "Value", item) => Some(Stored(path, item))
        case _ => None
      }
    case field: GetStructField => of(field.child).map(outer => outer.copy(path = outer.path :+ field.ordinal))
    case fields: GetArrayStructFields =>
      of(fields.child).map(array => array.copy(inItems = array.inItems :+ fields.ordinal))
    case _ => None
  }

  /** If the scan has the value without computing anything. */
  def valueOf(expression: Expression): Option[Node] = expression match {
    case Computed(node, _) => Some(node)
    case _: GetStructField => of(expression).map(_.value(expression.dataType))
    case _ => None
  }
}
