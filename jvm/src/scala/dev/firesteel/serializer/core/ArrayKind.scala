package dev.firesteel.serializer.core

import java.util.Arrays.copyOfRange
import java.util.function.IntFunction

import dev.firesteel.ffi.{BlobColumn, ByteColumn, DoubleColumn, FlatColumn, FloatColumn, IntColumn, LongColumn}
import org.apache.spark.unsafe.Platform._

/** One type of primitive array, and how its elements move to and from a column. */
private[firesteel] final class ArrayKind private (
    val id: Int,
    val element: Class[_],
    val elementBytes: Int,
    val baseOffset: Long,
    factory: IntFunction[AnyRef]
) {
  val laneKind: Lane.Kind = if (element == classOf[Byte]) Lane.Blobs else Lane.kindOf(element)

  /** Whether its elements lie in their column just as they do in an array. */
  def fillsItsColumn: Boolean = element == classOf[Byte] || elementBytes >= 4

  def create(length: Int): AnyRef = factory(length)

  // Reflection is a call into the JVM until the last compiler has been.
  def lengthOf(array: AnyRef): Int = array match {
    case doubles: Array[Double] => doubles.length
    case floats: Array[Float] => floats.length
    case longs: Array[Long] => longs.length
    case ints: Array[Int] => ints.length
    case bytes: Array[Byte] => bytes.length
    case _ => java.lang.reflect.Array.getLength(array)
  }

  /** A column's next elements. A typed copy spares the new array from being zeroed first. */
  def next(column: FlatColumn, length: Int): AnyRef = column match {
    case doubles: DoubleColumn => copyOfRange(doubles.values, column.advance(length), column.position)
    case floats: FloatColumn => copyOfRange(floats.values, column.advance(length), column.position)
    case longs: LongColumn => copyOfRange(longs.values, column.advance(length), column.position)
    case ints: IntColumn if elementBytes == 4 => copyOfRange(ints.values, column.advance(length), column.position)
    case _ =>
      val array = create(length)
      take(column, array, 0, length)
      array
  }

  def put(array: AnyRef, from: Int, length: Int, column: FlatColumn): Unit = array match {
    case doubles: Array[Double] => column.asInstanceOf[DoubleColumn].addDoubles(doubles, from, length)
    case floats: Array[Float] => column.asInstanceOf[FloatColumn].addFloats(floats, from, length)
    case bytes: Array[Byte] => column.asInstanceOf[BlobColumn].add(bytes, from, length)
    case flags: Array[Boolean] =>
      each(length)(i => column.asInstanceOf[ByteColumn].add(if (flags(from + i)) 1 else 0))
    case shorts: Array[Short] => each(length)(i => column.asInstanceOf[IntColumn].add(shorts(from + i).toInt))
    case chars: Array[Char] => each(length)(i => column.asInstanceOf[IntColumn].add(chars(from + i).toInt))
    case _ => column.addAll(array, from, length)
  }

  def take(column: FlatColumn, array: AnyRef, from: Int, length: Int): Unit = array match {
    case bytes: Array[Byte] => System.arraycopy(column.asInstanceOf[BlobColumn].data, 0, bytes, from, length)
    case flags: Array[Boolean] => each(length)(i => flags(from + i) = column.asInstanceOf[ByteColumn].next() != 0)
    case shorts: Array[Short] => each(length)(i => shorts(from + i) = column.asInstanceOf[IntColumn].next().toShort)
    case chars: Array[Char] => each(length)(i => chars(from + i) = column.asInstanceOf[IntColumn].next().toChar)
    case _ => System.arraycopy(column.array, column.advance(length), array, from, length)
  }

  private def each(length: Int)(act: Int => Unit): Unit = {
    var index = 0
    while (index < length) {
      act(index)
      index += 1
    }
  }
}

private[firesteel] object ArrayKind {

  /** Each is at the place of its id, which is stored. */
  val all: IndexedSeq[ArrayKind] = Vector(
    new ArrayKind(0, classOf[Byte], 1, BYTE_ARRAY_OFFSET.toLong, new Array[Byte](_)),
    new ArrayKind(1, classOf[Int], 4, INT_ARRAY_OFFSET.toLong, new Array[Int](_)),
    new ArrayKind(2, classOf[Long], 8, LONG_ARRAY_OFFSET.toLong, new Array[Long](_)),
    new ArrayKind(3, classOf[Float], 4, FLOAT_ARRAY_OFFSET.toLong, new Array[Float](_)),
    new ArrayKind(4, classOf[Double], 8, DOUBLE_ARRAY_OFFSET.toLong, new Array[Double](_)),
    new ArrayKind(5, classOf[Boolean], 1, BOOLEAN_ARRAY_OFFSET.toLong, new Array[Boolean](_)),
    new ArrayKind(6, classOf[Short], 2, SHORT_ARRAY_OFFSET.toLong, new Array[Short](_)),
    new ArrayKind(7, classOf[Char], 2, SHORT_ARRAY_OFFSET.toLong, new Array[Char](_))
  )

  /** An array this large travels ahead of its record in pieces, so no buffer has to hold it. */
  final val DetachedBytes = 1 << 20
}
