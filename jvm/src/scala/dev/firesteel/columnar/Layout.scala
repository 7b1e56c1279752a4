package dev.firesteel.columnar

import dev.firesteel.bridge._
import org.apache.spark.sql.catalyst.expressions.codegen.CodeGenerator
import org.apache.spark.sql.types._

/** How the values of one SQL type lie in flat columns. A null keeps its slot, so rows need no index.
  *
  * @param dataType never a user-defined type itself, but the type that it is stored as
  */
private[columnar] final case class Layout(kind: Int, dataType: DataType, children: Seq[Layout] = Nil) {
  import Layout._

  def isFlat: Boolean = kind <= Strings

  def hasItems: Boolean = kind == Arrays || kind == Maps

  def withDescendants: Seq[Layout] = this +: children.flatMap(_.withDescendants)

  /** How many flat columns it has, with its descendants. */
  def width: Int = newColumns().size + children.map(_.width).sum

  /** Fresh columns for this level alone: null flags, which stay empty if there is no null, then the values. */
  def newColumns(): Seq[Column] = new ByteColumn +: (kind match {
    case Booleans | Bytes => Seq(new ByteColumn)
    case Shorts | Ints | Arrays | Maps => Seq(new IntColumn)
    case Longs => Seq(new LongColumn)
    case Floats => Seq(new FloatColumn)
    case Doubles => Seq(new DoubleColumn)
    case Strings | Binaries => Seq(new BlobColumn)
    case WideDecimals => Seq(new LongColumn, new LongColumn)
    case _ => Nil
  })

  /** About what Spark's own cache counts for a value, without its text or items, so that plans stay the same. */
  val fixedBytes: Int = kind match {
    case _ if dataType.isInstanceOf[DecimalType] => if (kind == WideDecimals) 20 else 8
    case Strings | Binaries | Nulls => 4
    case Arrays => 20
    case Maps => 44
    case Structs | Variants => 12 + children.map(child => math.max(child.nestedBytes, 8)).sum
    case _ => dataType.defaultSize
  }

  /** The same inside an array, map or struct. */
  def nestedBytes: Int = if (kind < Strings) fixedBytes else fixedBytes + 12
}

private[columnar] object Layout {
  final val Booleans = 0
  final val Bytes = 1
  final val Shorts = 2
  final val Ints = 3
  final val Longs = 4
  final val Floats = 5
  final val Doubles = 6
  final val Strings = 7
  final val Binaries = 8

  /** The low and the high half of the unscaled value. Narrower decimals are ints or longs. */
  final val WideDecimals = 9
  final val Nulls = 10

  // Each has its lengths, and children that hold the items of all its values.
  final val Arrays = 11
  final val Maps = 12

  // The children of the last two are those that Spark's vectors expect.
  final val Structs = 13
  final val Intervals = 14
  final val Variants = 15

  // By the Java type that Spark reads a value as, which also covers later types built on these.
  private val Leaves = Map(
    "boolean" -> Booleans,
    "byte" -> Bytes,
    "short" -> Shorts,
    "int" -> Ints,
    "long" -> Longs,
    "float" -> Floats,
    "double" -> Doubles,
    "UTF8String" -> Strings,
    "byte[]" -> Binaries
  )

  /** None if some part of the type is unknown. */
  def of(dataType: DataType): Option[Layout] = {
    def composite(kind: Int, parts: DataType*) = {
      val children = parts.toVector.flatMap(of(_))
      if (children.size == parts.size) Some(Layout(kind, dataType, children)) else None
    }
    dataType match {
      case udt: UserDefinedType[_] => of(udt.sqlType)
      case NullType => composite(Nulls)
      case CalendarIntervalType => composite(Intervals, IntegerType, IntegerType, LongType)
      case ArrayType(element, _) => composite(Arrays, element)
      case MapType(key, value, _) => composite(Maps, key, value)
      case struct: StructType => composite(Structs, struct.map(_.dataType): _*)
      case decimal: DecimalType if decimal.precision <= Decimal.MAX_INT_DIGITS => composite(Ints)
      case decimal: DecimalType if decimal.precision <= Decimal.MAX_LONG_DIGITS => composite(Longs)
      case _: DecimalType => composite(WideDecimals)
      case _ if dataType.typeName == "variant" => composite(Variants, BinaryType, BinaryType)
      case _ => Leaves.get(CodeGenerator.javaType(dataType)).flatMap(composite(_))
    }
  }

  /** A column of an unknown type is stored as bytes. See [[Packed]]. */
  def stored(dataType: DataType): Layout = of(dataType).getOrElse(Layout(Binaries, BinaryType))
}
