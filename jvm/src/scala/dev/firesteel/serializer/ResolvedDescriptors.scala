package dev.firesteel.serializer

import java.lang.ref.WeakReference
import java.util.concurrent.ConcurrentHashMap

import dev.firesteel.serializer.core.TypeSerializer
import org.apache.spark.unsafe.types.UTF8String

/** The serializer that each stored descriptor last named, which spares short streams the parsing and loading.
  *
  * Everything of a class loader is held weakly.
  */
private[firesteel] final class ResolvedDescriptors {
  import ResolvedDescriptors._

  private val entries = new ConcurrentHashMap[UTF8String, Entry]

  /** A name means the same class only under the same two loaders, either of which may be null. */
  def apply(stored: Array[Byte], preferred: ClassLoader, ofThread: ClassLoader)(
      lookUp: => TypeSerializer
  ): TypeSerializer = {
    // Only for its quick hash and comparison of bytes.
    val key = UTF8String.fromBytes(stored)
    val entry = entries.get(key)
    val known = if (entry != null && entry.isUnder(preferred, ofThread)) entry.get else null
    if (known != null) known
    else {
      val serializer = lookUp
      if (entries.size >= MaxEntries) entries.clear()
      entries.put(key, new Entry(serializer, preferred, ofThread))
      serializer
    }
  }
}

private object ResolvedDescriptors {
  private final val MaxEntries = 4096

  private final class Entry(serializer: TypeSerializer, first: ClassLoader, second: ClassLoader)
      extends WeakReference(serializer) {
    private[this] val preferred = weakly(first)
    private[this] val ofThread = weakly(second)

    def isUnder(one: ClassLoader, other: ClassLoader): Boolean =
      (preferred.get eq present(one)) && (ofThread.get eq present(other))
  }

  // A collected loader reads as null, so an absent one needs another mark.
  private def present(loader: ClassLoader): AnyRef = if (loader == null) None else loader
  private def weakly(loader: ClassLoader) = new WeakReference(present(loader))
}
