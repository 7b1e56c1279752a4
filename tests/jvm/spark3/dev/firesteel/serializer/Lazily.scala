package dev.firesteel.serializer

import scala.collection.JavaConverters._
import scala.collection.mutable

/** The collections that differ most between Scala releases. */
object Lazily {
  def stream[T](items: Iterator[T]): Seq[T] = items.toSeq
  def from(first: Int): Seq[Int] = Stream.from(first)
  def mapValues[K, V, W](map: Map[K, V])(change: V => W): Map[K, W] = map.mapValues(change)
  def filterKeys[K, V](map: Map[K, V])(keep: K => Boolean): Map[K, V] = map.filterKeys(keep)
  def anyRefMap(keys: Seq[AnyRef]): mutable.Map[AnyRef, Int] = mutable.AnyRefMap(keys.zipWithIndex: _*)
  def openHashMap(keys: Seq[AnyRef]): mutable.Map[AnyRef, Int] = mutable.OpenHashMap(keys.zipWithIndex: _*)
  def asScala[T](set: java.util.Set[T]): mutable.Set[T] = set.asScala
  def asJava[T](items: Seq[T]): java.util.List[T] = items.asJava
}
