package dev.firesteel.sql.program

import java.io.ByteArrayOutputStream

import scala.collection.mutable

import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.sql.types.DataType

/** A column of a cached table, and where its flat columns start in each batch. */
private[firesteel] final case class StoredColumn(dataType: DataType, ordinal: Int, firstFlatColumn: Int) {
  def layout: SqlColumnLayout = SqlColumnLayout.stored(dataType)
  def flatColumns: Range = firstFlatColumn until firstFlatColumn + layout.width
}

/** What a native scan is to do. It travels inside tasks.
  *
  * @param flatColumns all that it may decode
  * @param output the columns of its rows or vectors
  */
private[firesteel] final class ScanProgram(
    val words: Array[Long],
    val text: Array[Byte],
    val flatColumns: Array[Int],
    val output: Seq[StoredColumn]
) extends Serializable

private[firesteel] object ScanProgram {

  /** One that reads every row of these columns. */
  def reading(types: Seq[DataType], ordinals: Seq[Int]): ScanProgram = new ProgramBuilder(types).result(ordinals)
}

/** Writes a program in the order that `program.rs` reads it. Its parts are numbers, flags, bytes, lists and tuples. */
private[firesteel] final class ProgramBuilder(types: Seq[DataType]) {
  private val starts = types.toVector.map(SqlColumnLayout.stored(_).width).scanLeft(0)(_ + _)
  private val fields = mutable.LinkedHashMap.empty[Int, Int]
  private val nodes = mutable.LinkedHashMap.empty[Product, Int]

  var hints: Seq[Int] = Nil
  var conditions: Seq[Int] = Nil
  var optional: Seq[Int] = Nil
  var checks: Seq[Int] = Nil
  var top: Option[Product] = None
  var aggregate: Option[Product] = None
  var explode: Option[Product] = None

  def field(ordinal: Int): Int = fields.getOrElseUpdate(ordinal, fields.size)

  /** A tuple of an operation's code and its arguments. Equal ones are one node, and so are computed once. */
  def node(step: Product): Int = nodes.getOrElseUpdate(step, nodes.size)

  def result(outputOrdinals: Seq[Int]): ScanProgram = {
    val (words, text) = (Array.newBuilder[Long], new ByteArrayOutputStream)
    def put(part: Any): Unit = part match {
      case flag: Boolean => words += (if (flag) 1 else 0)
      case wide: BigInt => Seq(wide >> 64, wide).foreach(half => words += half.longValue)
      case number: Number => words += number.longValue
      case Bytes(bytes) =>
        words += bytes.size.toLong
        text.write(bytes.toArray)
      case list: Iterable[_] =>
        words += list.size.toLong
        list.foreach(put)
      case _ => part.asInstanceOf[Product].productIterator.foreach(put)
    }
    def stored(ordinal: Int) = StoredColumn(types(ordinal), ordinal, starts(ordinal))
    val output = outputOrdinals.toVector.map(field)
    val read = fields.keys.toVector.map(stored)
    put(read.map(column => (column.ordinal, describe(column.layout, column.firstFlatColumn))))
    put(
      (
        starts.last,
        nodes.keys.toVector,
        hints.distinct,
        conditions,
        optional,
        checks,
        top.toList,
        output,
        aggregate.toList,
        explode.toList
      )
    )
    val statistics = if (types.isEmpty) Nil else Seq(starts.last, starts.last + 1)
    new ScanProgram(
      words.result(),
      text.toByteArray,
      (read.flatMap(_.flatColumns) ++ statistics).toArray,
      outputOrdinals.toVector.map(stored)
    )
  }

  private def describe(layout: SqlColumnLayout, first: Int): Product = {
    val firsts = layout.children.scanLeft(first + layout.newColumns().size)(_ + _.width)
    (layout.code, first, layout.children.zip(firsts).map { case (child, start) => describe(child, start) })
  }
}

/** Text in a program. Unlike an array, it equals a copy of itself. */
private[program] final case class Bytes(bytes: Vector[Byte])

private[program] object Bytes {
  def of(array: Array[Byte]): Bytes = Bytes(array.toVector)
}
