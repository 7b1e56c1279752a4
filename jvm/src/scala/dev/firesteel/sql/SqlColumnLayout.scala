package dev.firesteel.sql

import dev.firesteel.ffi.{BlobColumn, ByteColumn, DoubleColumn, FlatColumn, FloatColumn, IntColumn, LongColumn}
import org.apache.spark.sql.catalyst.expressions.codegen.CodeGenerator
import org.apache.spark.sql.types._

/** How the values of one SQL type lie in flat columns. A null keeps its slot, so rows need no index.
  *
  * @param dataType never a user-defined type itself, but the type that it is stored as
  */
private[sql] final case class SqlColumnLayout(
    kind: SqlColumnLayout.Kind,
    dataType: DataType,
    children: Seq[SqlColumnLayout] = Nil
) {
  import SqlColumnLayout._

  def isFlat: Boolean = kind.isPrimitive || kind == Strings

  def hasItems: Boolean = kind == Arrays || kind == Maps

  /** Spark reserves room in a row for intervals and variants by rules of their own, and has no vectors for them. */
  def isPlain: Boolean = withDescendants.forall(part => part.kind != Intervals && part.kind != Variants)

  /** What the native library knows its kind by. */
  def nativeKind: String = kind match {
    case Ints if dataType.isInstanceOf[DecimalType] => "WidenedInts"
    case Strings | Binaries => "Text"
    case WideDecimals => "Wide"
    case Arrays | Maps | Structs | Intervals | Variants => kind.toString.stripSuffix("s")
    case _ => kind.toString
  }

  def withDescendants: Seq[SqlColumnLayout] = this +: children.flatMap(_.withDescendants)

  /** How many flat columns it has, with its descendants. */
  def width: Int = newColumns().size + children.map(_.width).sum

  /** Fresh columns for this level alone: null flags, which stay empty if there is no null, then the values. */
  def newColumns(): Seq[FlatColumn] = new ByteColumn +: (kind match {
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
  def nestedBytes: Int = if (kind.isPrimitive) fixedBytes else fixedBytes + 12
}

private[sql] object SqlColumnLayout {

  /** @param isPrimitive whether each value is one of the JVM's numbers or a boolean
    * @param isNested whether its values lie in its children
    */
  sealed abstract class Kind(val isPrimitive: Boolean, val isNested: Boolean) extends Serializable
  case object Booleans extends Kind(isPrimitive = true, isNested = false)
  case object Bytes extends Kind(isPrimitive = true, isNested = false)
  case object Shorts extends Kind(isPrimitive = true, isNested = false)
  case object Ints extends Kind(isPrimitive = true, isNested = false)
  case object Longs extends Kind(isPrimitive = true, isNested = false)
  case object Floats extends Kind(isPrimitive = true, isNested = false)
  case object Doubles extends Kind(isPrimitive = true, isNested = false)
  case object Strings extends Kind(isPrimitive = false, isNested = false)
  case object Binaries extends Kind(isPrimitive = false, isNested = false)

  /** The low and the high half of the unscaled value. Narrower decimals are ints or longs. */
  case object WideDecimals extends Kind(isPrimitive = false, isNested = false)
  case object Nulls extends Kind(isPrimitive = false, isNested = false)

  // Each has its lengths, and children that hold the items of all its values.
  case object Arrays extends Kind(isPrimitive = false, isNested = true)
  case object Maps extends Kind(isPrimitive = false, isNested = true)

  // The children of the last two are those that Spark's vectors expect.
  case object Structs extends Kind(isPrimitive = false, isNested = true)
  case object Intervals extends Kind(isPrimitive = false, isNested = true)
  case object Variants extends Kind(isPrimitive = false, isNested = true)

  // By the Java type that Spark reads a value as, which also covers later types built on these.
  private val Leaves = Map[String, Kind](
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
  def of(dataType: DataType): Option[SqlColumnLayout] = {
    def composite(kind: Kind, parts: DataType*) = {
      val children = parts.toVector.flatMap(of(_))
      if (children.size == parts.size) Some(SqlColumnLayout(kind, dataType, children)) else None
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

  /** A column of an unknown type is stored as bytes. See [[PackedValue]]. */
  def stored(dataType: DataType): SqlColumnLayout = of(dataType).getOrElse(SqlColumnLayout(Binaries, BinaryType))
}
