package dev.firesteel.util

/** A map that keeps only the entries that were used last. */
private[firesteel] final class LruMap[K, V](limit: Int) extends java.util.LinkedHashMap[K, V](16, 0.75f, true) {
  override def removeEldestEntry(eldest: java.util.Map.Entry[K, V]): Boolean = size > limit
}
