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
import dev.firesteel.serializer.types.{PrimitiveArraySerializer, ValueSerializers}

/** The decoded columns of one class at one place in the records. */
private final class ColumnSource(shared: ReadContext, val serializer: TypeSerializer) extends BulkLaneSource(shared) {
  val columns: Array[FlatColumn] = LaneColumns.of(serializer)
  val variants: Array[Array[ColumnSource]] = new Array(serializer.lanes.length)

  /** For each string lane with a dictionary, the strings made so far: records share them. */
  private[this] val dictionaries = new Array[Array[String]](serializer.lanes.length)
  private[this] val isMade = new Array[Boolean](serializer.lanes.length)

  private val isOfStrings = serializer.isInstanceOf[ValueSerializers.StringSerializer]
  private[this] val runs = Array.fill(serializer.lanes.length)(new LaneRun)

  private[this] val inPlace = Some(serializer).collect {
    case arrays: PrimitiveArraySerializer if arrays.kind.fillsItsColumn =>
      new InPlaceArrays(arrays.kind, tags(0), columns(1))
  }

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
    if (column.isInPlace) inPlace.get.giveUp()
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
    if (column.isInPlace) inPlace.get.giveUp()
    if (length < 0 || length > column.count - column.position) throw Frame.damaged("an array is longer than its column")
    kind.next(column, length)
  }

  override def getArrays(lane: Int, kind: ArrayKind, count: Int): Array[AnyRef] =
    if (columns(lane + 1).isInPlace) inPlace.get.next(count)
    else {
      val arrays = new Array[AnyRef](count)
      val lengths = tags(lane)
      var index = 0
      while (index < count) {
        arrays(index) =
          if (kind.laneKind eq Lane.Blobs) serializer.read(this) else getElements(lane + 1, kind, lengths.nextTag())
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

  override def gathered(lane: Int): AnyRef = runs(lane).values
  override def picks(lane: Int): Array[Int] = runs(lane).picks
  override def start(lane: Int): Int = runs(lane).start

  override def gather(count: Int): Unit = {
    var lane = 0
    while (lane < runs.length) {
      serializer.lanes(lane).kind match {
        case Lane.Strings => gatherStrings(lane, count, runs(lane))
        case Lane.Objects => gatherObjects(lane, count, runs(lane))
        case _ => runs(lane).set(columns(lane).array, null, skip(lane, count))
      }
      lane += 1
    }
  }

  override def getObjects(lane: Int, count: Int): Array[AnyRef] = {
    gatherObjects(lane, count, runs(lane))
    runs(lane).ordered(count)
  }

  private def skip(lane: Int, count: Int): Int = {
    val column = columns(lane)
    if (count > column.count - column.position) throw ColumnReader.overrun
    column.advance(count)
  }

  private def gatherStrings(lane: Int, count: Int, run: LaneRun): Unit = {
    val forms = tags(variants.length + lane)
    val isLatin1 = forms.isUniform && forms.nextTag() == LaneColumns.Latin1
    if (isLatin1 && dictionaries(lane) != null) {
      // All at once, since a test for each record's would often be mispredicted.
      if (!isMade(lane)) makeAll(blobs(lane), dictionaries(lane))
      isMade(lane) = true
      run.set(dictionaries(lane), blobs(lane).codesOrNull, skip(lane, count))
    } else {
      val strings = new Array[String](count)
      if (isLatin1) fillPlain(strings, blobs(lane), skip(lane, count))
      else for (index <- 0 until count) strings(index) = getString(lane)
      run.setInOrder(strings.asInstanceOf[Array[AnyRef]])
    }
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

  private def makeAll(column: BlobColumn, dictionary: Array[String]): Unit = {
    var entry = 0
    while (entry < column.entries) {
      dictionary(entry) = decode(column, entry, LaneColumns.Latin1)
      entry += 1
    }
  }

  private def gatherObjects(lane: Int, count: Int, run: LaneRun): Unit =
    if (count == 0) run.setInOrder(Array.emptyObjectArray)
    else if (tags(lane).isUniform) gatherAlike(lane, tags(lane).nextTag(), count, run)
    else gatherMixed(lane, skip(lane, count), count, run)

  private def gatherAlike(lane: Int, tag: Int, count: Int, run: LaneRun): Unit =
    if (tag == LaneColumns.Null) run.setInOrder(new Array[AnyRef](count))
    else {
      val node = variants(lane)(tag - 1)
      if (node.isOfStrings) node.gatherStrings(0, count, run) else run.setInOrder(node.serializer.readMany(node, count))
    }

  /** Reads each class's objects together, one class after another. */
  private def gatherMixed(lane: Int, first: Int, count: Int, run: LaneRun): Unit = {
    val (order, classes) = (tags(lane).values, variants(lane).length + 1)
    val (objects, places, starts) = (new Array[AnyRef](count), new Array[Int](count), new Array[Int](classes + 1))
    var index = 0
    while (index < count) {
      val tag = order(first + index)
      if (tag < 0 || tag >= classes) throw Frame.damaged("an object's tag is out of range")
      places(index) = starts(tag + 1)
      starts(tag + 1) += 1
      index += 1
    }
    var tag = 0
    while (tag < classes) {
      val found = starts(tag + 1)
      if (found > 0 && tag != LaneColumns.Null) {
        gatherAlike(lane, tag, found, run)
        System.arraycopy(run.ordered(found), 0, objects, starts(tag), found)
      }
      starts(tag + 1) += starts(tag)
      tag += 1
    }
    index = 0
    while (index < count) {
      places(index) += starts(order(first + index))
      index += 1
    }
    run.set(objects, places, 0)
  }

  // A single tag stands for any number of objects.
  override protected def mayHold(lane: Int, count: Int): Boolean =
    columns(lane).count == 1 || count <= columns(lane).count
}
