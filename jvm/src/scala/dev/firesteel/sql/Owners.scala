package dev.firesteel.sql

import java.util.WeakHashMap

import dev.firesteel.util.{Foreign, Viewer}
import org.apache.spark.sql.SparkSession

/** Names sessions. Spark clones a session for a stream or a cache, and such a clone has the name of its original. */
private[firesteel] object Owners {

  /** By each session's state. There is one for each process, so that a name is never given twice. */
  private val names = new WeakHashMap[AnyRef, String]
  private var count = 0

  def of(session: SparkSession): String = {
    val state: AnyRef = session.sessionState
    def original = Foreign(session).fields.find(_.getName.endsWith("parentSessionState")).flatMap { field =>
      field.get(session).asInstanceOf[Option[AnyRef]]
    }
    synchronized(Option(names.get(state)).getOrElse {
      val name = names.computeIfAbsent(original.getOrElse(state), _ => { count += 1; s"session $count" })
      names.put(state, name)
      name
    })
  }

  /** Call it on the thread that serves the session's request. */
  def viewerOf(session: SparkSession): Viewer = {
    val isRemote = new Throwable().getStackTrace.map(_.getClassName).exists { name =>
      name.startsWith("org.apache.spark.sql.connect.") || name.startsWith("org.apache.spark.sql.hive.thriftserver.")
    }
    Viewer(Some(of(session)), isRemote)
  }
}
