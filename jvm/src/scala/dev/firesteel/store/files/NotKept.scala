package dev.firesteel.store.files

import scala.util.control.NoStackTrace

/** A split is left to Spark's reader. The reason is shown in the report. */
private[firesteel] final case class NotKept(reason: String) extends RuntimeException(reason) with NoStackTrace

private[firesteel] object NotKept {
  val FirstRead: NotKept = NotKept("it is kept from its second read")
  val Partial: NotKept = NotKept("a query with a limit keeps nothing")
  val NoRoom: NotKept = NotKept("there is no room for it")
  val Young: NotKept = NotKept("a file has only just changed")
  val Encrypted: NotKept = NotKept("it is encrypted")
  val Unreadable: NotKept = NotKept("a file cannot be read")
}
