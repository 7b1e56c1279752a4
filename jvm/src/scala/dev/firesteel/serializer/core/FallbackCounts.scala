package dev.firesteel.serializer.core

import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.LongAdder

/** Counts the values that were written through Kryo, Java serialization or their own hooks, by class. */
private[firesteel] final class FallbackCounts {
  import FallbackCounts._

  private val byName = new ConcurrentHashMap[String, Counter]
  private val byClass = new ClassValue[Counter] {
    override def computeValue(cls: Class[_]): Counter =
      if (Bookkeeping.exists(cls.getName.startsWith)) new Counter
      else byName.computeIfAbsent(cls.getName, _ => new Counter)
  }

  def add(cls: Class[_]): Unit = byClass.get(cls).increment()

  def totals: Map[String, Long] = collect(_.sum)

  /** What was counted since the last call. */
  def takeNew(): Map[String, Long] = synchronized {
    collect { counter =>
      val fresh = counter.sum - counter.taken
      counter.taken += fresh
      fresh
    }
  }

  private def collect(read: Counter => Long): Map[String, Long] = {
    var found = Map.empty[String, Long]
    byName.forEach { (name, counter) =>
      val count = read(counter)
      if (count > 0) found += name -> count
    }
    found
  }
}

private object FallbackCounts {
  private final class Counter extends LongAdder { var taken = 0L }

  /** Spark's own bookkeeping, which travels with every task and which no user can change. */
  private val Bookkeeping =
    Seq("scheduler", "executor", "storage", "util", "sql.execution").map("org.apache.spark." + _)
}
