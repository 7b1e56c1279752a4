package dev.firesteel.serializer.columns

/** The latest few values of one lane, as `BulkLaneSource.gathered` describes them. */
private final class LaneRun {
  var values: AnyRef = _
  var picks: Array[Int] = _
  var start: Int = 0

  private[this] var ascending = Array.emptyIntArray

  def set(array: AnyRef, places: Array[Int], first: Int): Unit = {
    values = array
    picks = places
    start = first
  }

  def setInOrder(objects: Array[AnyRef]): Unit = {
    if (ascending.length < objects.length) ascending = Array.range(0, objects.length)
    set(objects, ascending, 0)
  }

  /** Its strings or objects, in an array of their own. */
  def ordered(count: Int): Array[AnyRef] = {
    val objects = values.asInstanceOf[Array[AnyRef]]
    values = null
    if (picks eq ascending) objects
    else {
      val inOrder = new Array[AnyRef](count)
      var index = 0
      while (index < count) {
        inOrder(index) = objects(picks(start + index))
        index += 1
      }
      inOrder
    }
  }
}
