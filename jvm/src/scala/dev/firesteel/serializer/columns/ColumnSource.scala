package dev.firesteel.serializer.columns

import dev.firesteel.ffi.{
  BlobColumn,
  ByteColumn,
  DoubleColumn,
  FlatColumn,
  FloatColumn,
  IntColumn,
  Jdk,
  LongColumn,
  TagColumn
}
import dev.firesteel.format.Frame
import dev.firesteel.serializer.core.{ArrayKind, BulkLaneSource, Lane, ReadContext, StringBytes, TypeSerializer}

/** The decoded columns of one class at one place in the records. */
private final class ColumnSource(shared: ReadContext, val serializer: TypeSerializer) extends BulkLaneSource(shared) {
  val columns: Array[FlatColumn] = LaneColumns.of(serializer)
  val variants: Array[Array[ColumnSource]] = new Array(serializer.lanes.length)

  /** For each string lane with a dictionary, the strings made so far: records share them. */
  private[this] val dictionaries = new Array[Array[String]](serializer.lanes.length)
  private[this] val isMade = new Array[Boolean](serializer.lanes.length)

  def beginBatch(): Unit = for (lane <- dictionaries.indices if serializer.lanes(lane).kind == Lane.Strings) {
    val entries = blobs(lane).entries
    isMade(lane) = false
    // The same bytes mean another string in the other encoding, so each has its half.
    dictionaries(lane) = if (entries < 0) null else new Array[String](entries * 2)
  }

  private def tags(slot: Int) = columns(slot).asInstanceOf[TagColumn]
  private def blobs(lane: Int) = columns(lane).asInstanceOf[BlobColumn]

  override def getByte(lane: Int): Byte = columns(lane).asInstanceOf[ByteColumn].next()
  override def getInt(lane: Int): Int = columns(lane).asInstanceOf[IntColumn].next()
  override def getLong(lane: Int): Long = columns(lane).asInstanceOf[LongColumn].next()
  override def getFloat(lane: Int): Float = columns(lane).asInstanceOf[FloatColumn].next()
  override def getDouble(lane: Int): Double = columns(lane).asInstanceOf[DoubleColumn].next()
  override def getCount(lane: Int): Int = tags(lane).nextTag()

  override def getBlob(lane: Int): Array[Byte] = {
    val column = blobs(lane)
    column.bytesOf(column.entryOf(column.advance(1)))
  }

  override def getString(lane: Int): String = {
    val form = tags(variants.length + lane).nextTag()
    if (form == LaneColumns.Null) null
    else {
      val column = blobs(lane)
      val entry = column.entryOf(column.advance(1))
      val dictionary = dictionaries(lane)
      if (dictionary == null) decode(column, entry, form)
      else {
        val slot = if (form == LaneColumns.Latin1) entry else entry + column.entries
        if (dictionary(slot) == null) dictionary(slot) = decode(column, entry, form)
        dictionary(slot)
      }
    }
  }

  private def decode(column: BlobColumn, entry: Int, form: Int): String = {
    val from = column.offsets(entry)
    val length = column.offsets(entry + 1) - from
    if (form == LaneColumns.Latin1) Jdk.latin1String(column.data, from, length)
    else StringBytes.fromUtf16(column.data, from, length)
  }

  override def getElements(lane: Int, kind: ArrayKind, length: Int): AnyRef = {
    val column = columns(lane)
    if (length < 0 || length > column.count - column.position) throw Frame.damaged("an array is longer than its column")
    kind.next(column, length)
  }

  override def getArrays(lane: Int, kind: ArrayKind, count: Int): Array[AnyRef] = {
    val arrays = new Array[AnyRef](count)
    val lengths = tags(lane)
    var index = 0
    while (index < count) {
      arrays(index) = getElements(lane + 1, kind, lengths.nextTag())
      index += 1
    }
    arrays
  }

  override def getObject(lane: Int): AnyRef = {
    val tag = tags(lane).nextTag()
    if (tag > 0) {
      val node = variants(lane)(tag - 1)
      node.readWith(node.serializer)
    } else if (tag == LaneColumns.Null) null
    else context.referent(~tag)
  }

  override def numbers(lane: Int): AnyRef = columns(lane).array

  override def skip(lane: Int, count: Int): Int = {
    val column = columns(lane)
    if (count > column.count - column.position) throw ColumnReader.overrun
    column.advance(count)
  }

  override def getStrings(lane: Int, count: Int): Array[String] = {
    val strings = new Array[String](count)
    val forms = tags(variants.length + lane)
    if (!forms.isUniform || forms.nextTag() != LaneColumns.Latin1) {
      for (index <- 0 until count) strings(index) = getString(lane)
    } else if (dictionaries(lane) == null) fillPlain(strings, blobs(lane), skip(lane, count))
    else fillShared(strings, lane, skip(lane, count))
    strings
  }

  private def fillPlain(strings: Array[String], column: BlobColumn, first: Int): Unit = {
    val data = column.data
    val offsets = column.offsets
    var index = 0
    while (index < strings.length) {
      val from = offsets(first + index)
      strings(index) = Jdk.latin1String(data, from, offsets(first + index + 1) - from)
      index += 1
    }
  }

  private def fillShared(strings: Array[String], lane: Int, first: Int): Unit = {
    val column = blobs(lane)
    val dictionary = dictionaries(lane)
    val codes = column.codesOrNull
    // All at once, since a test for each record's would often be mispredicted.
    if (!isMade(lane)) makeAll(column, dictionary)
    isMade(lane) = true
    var index = 0
    while (index < strings.length) {
      strings(index) = dictionary(codes(first + index))
      index += 1
    }
  }

  private def makeAll(column: BlobColumn, dictionary: Array[String]): Unit = {
    var entry = 0
    while (entry < column.entries) {
      dictionary(entry) = decode(column, entry, LaneColumns.Latin1)
      entry += 1
    }
  }

  override def getObjects(lane: Int, count: Int): Array[AnyRef] =
    if (count == 0) new Array[AnyRef](0)
    else if (tags(lane).isUniform) objectsOf(lane, tags(lane).nextTag(), count)
    else mixed(lane, skip(lane, count), count)

  /** Reads each class's objects together, then merges them in the order of their tags. */
  private def mixed(lane: Int, first: Int, count: Int): Array[AnyRef] = {
    val order = tags(lane).values
    val (merged, places) = (new Array[AnyRef](count), new Array[Int](count))
    var placed = 0
    for (tag <- 0 to variants(lane).length if placed < count) {
      val found = placesOf(tag, order, first, places)
      if (found > 0 && tag != LaneColumns.Null) scatter(objectsOf(lane, tag, found), places, merged)
      placed += found
    }
    if (placed < count) throw Frame.damaged("an object's tag is out of range")
    merged
  }

  /** With no branch, since the processor cannot predict the tags. */
  private def placesOf(tag: Int, order: Array[Int], first: Int, places: Array[Int]): Int = {
    var found = 0
    var index = 0
    while (index < places.length) {
      places(found) = index
      found += Integer.numberOfLeadingZeros(order(first + index) ^ tag) >>> 5
      index += 1
    }
    found
  }

  private def scatter(objects: Array[AnyRef], places: Array[Int], merged: Array[AnyRef]): Unit = {
    var index = 0
    while (index < objects.length) {
      merged(places(index)) = objects(index)
      index += 1
    }
  }

  private def objectsOf(lane: Int, tag: Int, count: Int): Array[AnyRef] =
    if (tag == LaneColumns.Null) new Array[AnyRef](count)
    else {
      val node = variants(lane)(tag - 1)
      node.serializer.readMany(node, count)
    }

  // A single tag stands for any number of objects.
  override protected def mayHold(lane: Int, count: Int): Boolean =
    columns(lane).count == 1 || count <= columns(lane).count
}
