package dev.firesteel.serializer.codec

import java.io.InvalidClassException

import dev.firesteel.serializer.fallback.KryoWorker

/** One stream's view of classes: their codecs, and the loaders that their names resolve in.
  *
  * @param preferred the loader that the caller named, if any
  */
private[firesteel] final class Classes(catalog: Catalog, preferred: Option[ClassLoader]) {
  private[this] val ofThread = Thread.currentThread.getContextClassLoader

  /** Its thread holds it only weakly, and building another after each collection would be slow. */
  private[this] var keptAlive: KryoWorker = _

  /** How many paths of each class have failed in this stream. */
  var failedPaths: Map[Class[_], Int] = Map.empty

  // The thread's loader is the only one that sees a Spark Connect session's classes.
  private def loaders = (preferred.toList ++ Option(ofThread) :+ getClass.getClassLoader).distinct

  def loader: ClassLoader = preferred.getOrElse(if (ofThread != null) ofThread else getClass.getClassLoader)

  def load(name: String): Class[_] = {
    def search(remaining: List[ClassLoader]): Class[_] =
      try Class.forName(name, false, remaining.head)
      catch { case _: ClassNotFoundException if remaining.tail.nonEmpty => search(remaining.tail) }
    Classes.primitives.getOrElse(name, search(loaders))
  }

  def kryo(sharesObjects: Boolean): KryoWorker = {
    val worker = catalog.kryo.worker(loader, sharesObjects)
    if (keptAlive ne worker) keptAlive = worker
    worker
  }

  def allowsJava: Boolean = !catalog.kryo.registrationRequired

  def codecFor(cls: Class[_]): Codec = catalog.forWriting(cls, loader, failedPaths.getOrElse(cls, 0))

  def stockCodec(strategy: Int, cls: Class[_]): Codec = catalog.forReading(strategy, cls, loader)

  /** Moves the first of these classes that has another path on to it, for the rest of this stream. */
  def takeNextPath(candidates: Seq[Class[_]]): Boolean = {
    val next = candidates.map(cls => cls -> (failedPaths.getOrElse(cls, 0) + 1)).find { case (cls, path) =>
      path < catalog.pathCount(cls)
    }
    failedPaths ++= next
    next.nonEmpty
  }

  /** The codec that a stored descriptor names. Throws if the class is no longer as it was. */
  def resolve(stored: Array[Byte]): Codec = catalog.resolved(stored, preferred.orNull, ofThread)(lookUp(stored))

  private def lookUp(stored: Array[Byte]): Codec = Descriptor.parse(stored) match {
    case Descriptor.Builtin(id) => Builtins.forId(id)
    case written @ Descriptor.Named(strategy, name, shape) =>
      val codec = catalog.forReading(strategy, load(name), loader)
      codec.descriptor match {
        case now: Descriptor.Named if now != written =>
          throw new InvalidClassException(
            name,
            "the class has changed since Firesteel stored it: " + Classes.difference(shape, now.shape)
          )
        case _ => codec
      }
  }
}

private object Classes {
  private val primitives: Map[String, Class[_]] =
    (ArrayKind.all.map(_.element) :+ Void.TYPE).map(cls => cls.getName -> cls).toMap

  private def difference(stored: Seq[(String, String)], now: Seq[(String, String)]): String = {
    val (before, after) = (stored.toMap, now.toMap)
    val changes = (stored ++ now).map(_._1).distinct.flatMap { field =>
      (before.get(field), after.get(field)) match {
        case (Some(_), None) => Some(s"field $field was removed")
        case (None, Some(_)) => Some(s"field $field was added")
        case (Some(old), Some(current)) if old != current => Some(s"field $field was $old and is now $current")
        case _ => None
      }
    }
    if (changes.nonEmpty) changes.mkString(", ") else s"its fields were in the order ${stored.map(_._1).mkString(", ")}"
  }
}
