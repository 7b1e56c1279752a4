package dev.firesteel.lifecycle

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.Dataset
import org.apache.spark.storage.StorageLevel

/** An RDD or a Dataset, as the lifecycle calls of the public API need it. */
private[firesteel] abstract class ManagedData[D](releaser: CacheReleaser, lookup: CacheLookup) {
  protected def persist(level: Option[StorageLevel]): Unit
  protected def fill(): Unit

  /** The data to use from now on. */
  protected def result: D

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
    val (data, holder) = hold(name, None, owns = true)
    releaser.keepLast(name, holder, count)
    data
  }

  final def releaseAfter(uses: Int): D = {
    require(uses >= 1, s"uses must be at least 1, but is $uses")
    if (lookup.find().isEmpty) persist(None)
    lookup.find().foreach(releaser.releaseAfter(_, uses))
    result
  }
}

private[firesteel] object ManagedData {
  def apply[T](rdd: RDD[T], releaser: CacheReleaser, lookup: CacheLookup): ManagedData[RDD[T]] =
    new ManagedData[RDD[T]](releaser, lookup) {
      override protected def persist(level: Option[StorageLevel]): Unit =
        rdd.persist(level.getOrElse(StorageLevel.MEMORY_AND_DISK_SER))
      override protected def fill(): Unit = rdd.foreachPartition(Unread)
      override protected def result: RDD[T] = rdd
    }

  def apply[T](data: Dataset[T], releaser: CacheReleaser, lookup: CacheLookup): ManagedData[Dataset[T]] =
    new ManagedData[Dataset[T]](releaser, lookup) {
      override protected def persist(level: Option[StorageLevel]): Unit =
        level.fold[Any](data.persist())(data.persist(_))
      override protected def fill(): Unit = data.count()

      // A Dataset that has been run keeps its plan, and would pass the cache by.
      override protected def result: Dataset[T] = data.as(data.encoder)
    }

  /** Asking for a partition stores it. Reading it back would only take time. */
  private object Unread extends (Iterator[Any] => Unit) with Serializable {
    override def apply(records: Iterator[Any]): Unit = ()
  }
}
