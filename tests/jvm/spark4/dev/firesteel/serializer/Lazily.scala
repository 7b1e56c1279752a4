package dev.firesteel.serializer

import scala.annotation.nowarn
import scala.collection.mutable
import scala.jdk.CollectionConverters._

/** The collections that differ most between Scala releases. */
@nowarn("cat=deprecation")
object Lazily {
  def stream[T](items: Iterator[T]): Seq[T] = items.toStream
  def from(first: Int): Seq[Int] = Stream.from(first)
  def mapValues[K, V, W](map: Map[K, V])(change: V => W): Map[K, W] = map.view.mapValues(change).toMap
  def filterKeys[K, V](map: Map[K, V])(keep: K => Boolean): Map[K, V] = map.view.filterKeys(keep).toMap
  def anyRefMap(keys: Seq[AnyRef]): mutable.Map[AnyRef, Int] = mutable.AnyRefMap.from(keys.zipWithIndex)
  def openHashMap(keys: Seq[AnyRef]): mutable.Map[AnyRef, Int] = mutable.OpenHashMap.from(keys.zipWithIndex)
  def asScala[T](set: java.util.Set[T]): mutable.Set[T] = set.asScala
  def asJava[T](items: Seq[T]): java.util.List[T] = items.asJava
}
