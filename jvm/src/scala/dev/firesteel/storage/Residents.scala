package dev.firesteel.storage

import java.io.File
import java.util.concurrent.ConcurrentHashMap

import scala.annotation.tailrec
import scala.collection.mutable

import dev.firesteel.bridge.{Ranking, Ticket}
import dev.firesteel.conf.Settings
import org.apache.spark.annotation.Private
import org.apache.spark.storage.RDDBlockId
import org.apache.spark.{SparkConf, TaskContext}

/** Spark's side of the pool and of eviction. */
@Private trait Landlord {

  /** Spark holds it while it evicts. */
  def lock: AnyRef

  /** It may call back [[Residents.makeRoom]]. */
  def acquire(id: RDDBlockId, bytes: Long): Boolean
  def release(bytes: Long): Unit
  def usedBytes: Long
  def freeBytes: Long

  /** Evicts all the blocks, or none if any is in use. Returns those that were in the way.
    *
    * @param forBlock empty if execution needs the room
    */
  def evict(victims: Seq[RDDBlockId], forBlock: Option[RDDBlockId]): Seq[RDDBlockId]

  /** Where to write a block ahead of its eviction, if that is possible. */
  def aheadFile(id: RDDBlockId): Option[File]
}

/** The blocks in native memory: who gets in, who leaves, and who is written ahead. See docs/eviction.md. */
@Private final class Residents(conf: SparkConf, poolBytes: Long, disk: DiskSpace, landlord: Landlord) {
  private val ranking = new Ranking(Settings.EvictByValue(conf))
  private val usualPriority = Settings.Priority(conf)
  private val usualGroup = Settings.Group(conf)
  private val unlimited = new Group(0, Long.MaxValue)
  private val groups = Settings
    .Quotas(conf)
    .zipWithIndex
    .map { case ((name, quota), index) =>
      name -> new Group(index + 1, quota)
    }
    .toMap
  private val builds = new ConcurrentHashMap[RDDBlockId, Build]

  // The landlord's lock guards these.
  private val residents = mutable.Map.empty[RDDBlockId, Tenancy]
  private var asking: Ranking.Demand = Ranking.Execution
  private var diskBound = 0L
  private var writtenAhead = 0L

  /** Notes that a task wants a block. */
  def touch(id: RDDBlockId): Unit = {
    property(Settings.Priority.key)
      .fold(usualPriority)(Settings.Priority.read)
      .foreach(ranking.setPriority(id.rddId, _))
    ranking.touch(id)
  }

  def beginBuild(id: RDDBlockId, isCheckpoint: => Boolean): Build = {
    val group = groups.getOrElse(property(Settings.Group.key).fold(usualGroup)(Settings.Group.read), unlimited)
    val build = new Build(group, isCheckpoint)
    builds.put(id, build)
    build
  }

  def buildOf(id: RDDBlockId): Option[Build] = Option(builds.get(id))
  def endBuild(id: RDDBlockId, build: Build): Unit = builds.remove(id, build)

  def tenancy(id: RDDBlockId, toDisk: Boolean): Tenancy = new Tenancy(id, toDisk, buildOf(id))

  /** Evicts for whoever is asking Spark for memory, and returns the bytes freed. */
  def makeRoom(bytes: Long): Long = landlord.lock.synchronized(evict(asking, bytes))

  /** A victim's whole file, if it was written ahead. */
  def claimFile(id: RDDBlockId): Option[File] = landlord.lock.synchronized(residents.get(id).flatMap(_.claim()))

  def forget(rdd: Int): Unit = ranking.forget(rdd)

  def close(): Unit = ranking.close()

  private def property(key: String) = Option(TaskContext.get()).flatMap(task => Option(task.getLocalProperty(key)))

  private def evict(demand: Ranking.Demand, bytes: Long): Long = {
    val before = landlord.usedBytes
    val forBlock = Some(demand).collect { case newcomer: Ranking.Newcomer => newcomer.block }
    @tailrec def without(busy: Seq[RDDBlockId]): Unit = {
      val missing = bytes - (before - landlord.usedBytes)
      val diskHasRoom = if (forBlock.isEmpty) !disk.isFailing else disk.hasRoom
      val inTheWay =
        if (missing > 0) landlord.evict(ranking.victims(demand, missing, busy, diskHasRoom), forBlock) else Nil
      if (inTheWay.nonEmpty) without(busy ++ inTheWay)
    }
    without(Vector.empty)
    before - landlord.usedBytes
  }

  /** Keeps an eighth of the pool free, or ready to be freed with no write. */
  private def writeAhead(): Unit = {
    val wanted = poolBytes / 8 - landlord.freeBytes
    if (math.min(wanted, diskBound) > writtenAhead && disk.hasRoom) {
      // A queue's worth at a time, so that the lock is held briefly however small the blocks are.
      val window = math.min(wanted, landlord.usedBytes / residents.size * 64)
      ranking.victims(Ranking.WriteAhead, window, Nil, diskHasRoom = true).forall(residents(_).writeAhead())
    }
  }

  /** One block's dealings with the pool, from its first byte to its eviction. */
  final class Tenancy private[Residents] (id: RDDBlockId, toDisk: Boolean, private var build: Option[Build])
      extends Pool {
    private val group = build.fold(unlimited)(_.group)
    private var asked = 0L
    private var stored: StoredBlock = _
    private var ticket: Option[Ticket] = None

    override def acquire(bytes: Long): Boolean = landlord.lock.synchronized {
      asked += bytes
      val demand = Ranking.Newcomer(id, build.map(_.nanos.toFloat / asked.toFloat), toDisk, None)
      def excess = group.used + bytes - group.quota
      if (excess > 0 && asked <= group.quota) evict(demand.copy(group = Some(group.number)), excess)
      asking = demand
      val granted =
        try excess <= 0 && landlord.acquire(id, bytes)
        finally asking = Ranking.Execution
      if (granted) group.used += bytes
      granted
    }

    override def release(bytes: Long): Unit = if (bytes > 0) landlord.lock.synchronized {
      group.used -= bytes
      landlord.release(bytes)
    }

    /** Call under the lock, once Spark lists the block and has charged its length. */
    def moveIn(block: StoredBlock): Unit = {
      stored = block
      group.used += block.length
      if (toDisk) diskBound += block.length
      residents(id) = this
      ranking.admit(id, block.footprint, build.map(_.nanos), toDisk, group.number)
      build = None // It holds the task, and the task's own copy of the whole lineage.
      Residents.this.writeAhead()
    }

    def moveOut(): Unit = landlord.lock.synchronized {
      if (residents.get(id).contains(this)) {
        residents -= id
        group.used -= stored.length
        if (toDisk) diskBound -= stored.length
        ranking.leave(id)
        if (ticket.nonEmpty) disk.giveBack(id)
        takeTicket().foreach(_.cancel())
      }
    }

    private[Residents] def writeAhead(): Boolean = disk.tryTake(id, stored.length) && {
      ticket = landlord.aheadFile(id).flatMap(stored.writeAhead)
      if (ticket.isEmpty) disk.giveBack(id) else writtenAhead += stored.length
      ranking.setWritten(id, ticket.nonEmpty)
      ticket.nonEmpty
    }

    private[Residents] def claim(): Option[File] = takeTicket().flatMap { taken =>
      disk.giveBack(id)
      ranking.setWritten(id, written = false)
      taken.claim()
    }

    private def takeTicket(): Option[Ticket] = {
      val taken = ticket
      if (taken.nonEmpty) writtenAhead -= stored.length
      ticket = None
      taken
    }
  }
}
