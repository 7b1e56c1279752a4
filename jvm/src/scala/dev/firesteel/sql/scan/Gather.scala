package dev.firesteel.sql.scan

/** Moves the values of some rows to the front of their primitive array, if there is one. */
private[sql] object Gather {
  def apply(array: AnyRef, rows: Array[Int], count: Int): Unit = array match {
    case values: Array[Byte] => move(values, rows, count)
    case values: Array[Int] => move(values, rows, count)
    case values: Array[Long] => move(values, rows, count)
    case values: Array[Float] => move(values, rows, count)
    case values: Array[Double] => move(values, rows, count)
    case _ => ()
  }

  def move[@specialized(Byte, Int, Long, Float, Double) T](values: Array[T], rows: Array[Int], count: Int): Unit = {
    var index = 0
    while (index < count) {
      values(index) = values(rows(index))
      index += 1
    }
  }
}
