package dev.firesteel.serializer.reflect

import scala.util.control.NonFatal

/** A look-up that may find nothing. It also fails if any method of the class names a class that is missing. */
private[firesteel] object TryReflection {
  def apply[T](lookUp: => T): Option[T] =
    try Option(lookUp)
    catch { case NonFatal(_) | _: NoClassDefFoundError => None }
}
