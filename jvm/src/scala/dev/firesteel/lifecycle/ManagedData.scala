package dev.firesteel.lifecycle

import dev.firesteel.util.Lack
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel

/** An RDD or a Dataset, as the lifecycle calls of the public API need it. */
private[firesteel] abstract class ManagedData[D](releaser: CacheReleaser, lookup: CacheLookup) {
  protected def persist(level: Option[StorageLevel]): Unit
  protected def fill(): Unit

  /** The data to use from now on. */
  protected def result: D

  /** The same rows for the next round of a loop, with a plan that does not grow. It also says why some of it still may. */
  protected def cut: (ManagedData[D], Option[Lack]) = (this, None)

  /** Caches and fills the data. Returns it, and the hold that keeps its cache. */
  final def hold(name: String, level: Option[StorageLevel], owns: Boolean = false): (D, AutoCloseable) = {
    require(level.forall(_.isValid), "A cache needs a level other than NONE")
    val holder = releaser.hold(lookup, () => persist(level), Option(name), owns)
    try {
      if (!lookup.isFull) fill()
      (result, holder)
    } catch {
      case failure: Throwable =>
        holder.close()
        throw failure
    }
  }

  final def keepLast(name: String, count: Int): D = {
    require(name != null && count >= 1, s"keepLast needs a name, and a count of at least 1, but got $name and $count")
    val last = lookup.inputs.filter(input => input.round > 0 && input.scopeName.contains(name))
    val (next, growth) = if (last.nonEmpty && lookup.find().isEmpty) cut else (this, None)
    val (data, holder) = next.hold(name, None, owns = true)
    for (cache <- next.cache) {
      cache.round = last.map(_.round).foldLeft(0)(_ max _) + 1
      cache.growth = growth
    }
    releaser.keepLast(name, lookup.viewer, holder, count)
    data
  }

  final def releaseAfter(uses: Int): D = {
    require(uses >= 1, s"uses must be at least 1, but is $uses")
    if (lookup.find().isEmpty) persist(None)
    cache.foreach(releaser.releaseAfter(_, uses))
    result
  }

  /** Unless it is another session's. */
  private def cache = lookup.find().filter(found => lookup.viewer.owns(found.owner))
}

private[firesteel] final class ManagedRdd[T](rdd: RDD[T], releaser: CacheReleaser, lookup: CacheLookup)
    extends ManagedData[RDD[T]](releaser, lookup) {
  override protected def persist(level: Option[StorageLevel]): Unit =
    rdd.persist(level.getOrElse(StorageLevel.MEMORY_AND_DISK_SER))
  override protected def fill(): Unit = rdd.foreachPartition(Unread)
  override protected def result: RDD[T] = rdd
}

/** Asking for a partition stores it. Reading it back would only take time. */
private object Unread extends (Iterator[Any] => Unit) with Serializable {
  override def apply(records: Iterator[Any]): Unit = ()
}
