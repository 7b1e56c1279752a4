package dev.firesteel.serializer.core

import java.io.ObjectInputValidation
import java.util.ArrayList

import dev.firesteel.format.Frame

/** Where a serializer gets an object's parts: the mirror of a [[LaneSink]]. */
private[firesteel] abstract class LaneSource(final val context: ReadContext) {
  def getByte(lane: Int): Byte
  def getInt(lane: Int): Int
  def getLong(lane: Int): Long
  def getFloat(lane: Int): Float
  def getDouble(lane: Int): Double
  def getCount(lane: Int): Int
  def getBlob(lane: Int): Array[Byte]
  def getString(lane: Int): String
  def getElements(lane: Int, kind: ArrayKind, length: Int): AnyRef
  def getObject(lane: Int): AnyRef

  /** Whether `lane` could hold `count` more objects. */
  protected def mayHold(lane: Int, count: Int): Boolean

  /** Reads how many objects follow in `itemLane`, checked before anything that size is made. */
  final def getSize(lane: Int, itemLane: Int): Int = {
    val size = getCount(lane)
    if (size < 0 || !mayHold(itemLane, size)) throw Frame.damaged("a collection's size is out of range")
    size
  }

  /** Announces an object before its parts are read, since they may refer back to it. */
  final def created(value: AnyRef): Unit = if (context.linked) context.announce(context.latestOrdinal, value)

  /** Reads one object from this source's lanes. */
  final def readWith(serializer: TypeSerializer): AnyRef =
    if (context.linked) context.readLinked(serializer, this) else serializer.read(this)
}

/** A source whose lanes are columns, so that one lane can be read ahead of the others. */
private[firesteel] abstract class BulkLaneSource(shared: ReadContext) extends LaneSource(shared) {

  /** Reads the next `count` values of every lane, for the three methods below to give. */
  def gather(count: Int): Unit

  /** A lane's number `n` is at `start + n` of this array. Its string or object `n` is at `picks(start + n)`, which spares
    * copying the references to those that are shared, or are of several classes.
    */
  def gathered(lane: Int): AnyRef
  def picks(lane: Int): Array[Int]
  def start(lane: Int): Int

  /** Primitive arrays, whose lengths are in `lane` and whose elements are in the next. None may be detached. */
  def getArrays(lane: Int, kind: ArrayKind, count: Int): Array[AnyRef]

  def getObjects(lane: Int, count: Int): Array[AnyRef]

  /** Where each of `count` collections ends among all their items, after a leading zero. */
  final def getBounds(lane: Int, itemLane: Int, count: Int): Array[Int] = {
    val bounds = new Array[Int](count + 1)
    var index = 0
    while (index < count) {
      bounds(index + 1) = Math.addExact(bounds(index), getSize(lane, itemLane))
      index += 1
    }
    bounds
  }
}

/** What the sources of one stream share. */
private[firesteel] final class ReadContext(val classes: StreamClasses) {

  /** Only a record with back-references or deep nesting pays for numbering its objects. */
  var linked: Boolean = false
  val constants: ArrayList[AnyRef] = new ArrayList
  val detached: ArrayList[AnyRef] = new ArrayList

  private[this] val objects = new ArrayList[AnyRef]
  private[this] val open = new java.util.BitSet
  private[this] val stackGuard = new StackGuard
  private[this] var depth = 0
  private[this] var repairs = List.empty[() => Unit]
  private[this] var validations: List[(Int, ObjectInputValidation)] = Nil

  /** How many references have named an object that was still being read. */
  var cycles: Int = 0

  /** Of the object whose serializer has just been called. */
  def latestOrdinal: Int = objects.size - 1

  def referent(ordinal: Int): AnyRef = {
    if (open.get(ordinal)) cycles += 1
    objects.get(ordinal)
  }

  /** Numbers an object that is about to be read. */
  def reserve(): Int = {
    objects.add(null)
    latestOrdinal
  }

  def announce(ordinal: Int, value: AnyRef): Unit = objects.set(ordinal, value)

  def readLinked(serializer: TypeSerializer, source: LaneSource): AnyRef = {
    val ordinal = reserve()
    val level = depth
    val hasParts = !serializer.isLeaf
    depth = level + 1
    if (hasParts) {
      if (!StackGuard.isUsual(level)) stackGuard.reach(level)
      open.set(ordinal)
    }
    val value = serializer.read(source)
    if (hasParts) open.clear(ordinal)
    depth = level
    objects.set(ordinal, value)
    value
  }

  /** Runs once every object of the record is whole. */
  def repairLater(repair: () => Unit): Unit = repairs ::= repair

  def validateLater(validation: ObjectInputValidation, priority: Int): Unit =
    validations ::= priority -> validation

  def endRecord(): Unit = if (linked || (validations ne Nil)) {
    val (inOrder, due) = (repairs.reverse, validations.sortBy(_._1)(Ordering.Int.reverse))
    abandonRecord()
    inOrder.foreach(_())
    due.foreach(_._2.validateObject())
  }

  /** Reads one linked record. If it nests too deeply for this thread, `rewind` goes back to its start. */
  def readDeeply(rewind: () => Unit)(read: => AnyRef): AnyRef = {
    val known = constants.size
    try read
    catch {
      case failure: Throwable if StackGuard.isOutOfStack(failure) =>
        abandonRecord()
        constants.subList(known, constants.size).clear()
        rewind()
        StackGuard.onLargeStack(read)
    }
  }

  private def abandonRecord(): Unit = {
    objects.clear()
    open.clear()
    stackGuard.endRecord()
    depth = 0
    repairs = Nil
    validations = Nil
  }
}
