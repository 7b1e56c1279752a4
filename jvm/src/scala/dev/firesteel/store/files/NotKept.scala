package dev.firesteel.store.files

import scala.util.control.{NoStackTrace, NonFatal}

import dev.firesteel.conf.Settings

/** A split is left to Spark's reader. The reason is shown in the report, with what the user can do. */
private[firesteel] final case class NotKept(reason: String) extends RuntimeException(reason) with NoStackTrace

private[firesteel] object NotKept {
  private val WayOut = s"If the folder's disk is encrypted, set ${Settings.FilesEncryptedDisk.key}=true"

  val FirstRead: NotKept = NotKept("it is kept from its second read")
  val Partial: NotKept = NotKept("a query with a limit keeps nothing. Run one with none, or warm it")
  val NoRoom: NotKept = NotKept(s"there is no room for it. Raise ${Settings.FilesBudget.key}")
  val Young: NotKept = NotKept("a file has only just changed")
  val Encrypted: NotKept = NotKept("it is encrypted")
  val UnderKey: NotKept = NotKept(s"it is encrypted under a customer's or a KMS key. $WayOut")
  val MaybeEncrypted: NotKept = NotKept(s"its store does not show whether it is encrypted. $WayOut")
  val Unversioned: NotKept = NotKept("its store does not show every change of a file")
  val Unreadable: NotKept = NotKept("a file cannot be read")

  /** A failure of the source is Spark's reader's to report, and must not pass for one of the folder. */
  def ifFails[T](askSource: => T): T =
    try askSource
    catch {
      case reason: NotKept => throw reason
      case NonFatal(_) => throw Unreadable
    }
}
