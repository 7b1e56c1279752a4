package dev.firesteel.sql.files

import java.security.PrivilegedExceptionAction
import java.util.concurrent.{Callable, ExecutionException, Executors, Future}

import scala.collection.mutable

import dev.firesteel.store.files.SourceFile
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.TaskContext
import org.apache.spark.storage.memory.firesteel.CoreInternals

/** Looks at all of a task's files in an object store at once. Each look waits for two requests, which takes longer than
  * reading what is kept.
  *
  * @param splits each with its qualified path
  */
private[files] final class LookAhead[S](reading: FileReading[S], splits: Seq[(S, String)], task: TaskContext)
    extends AutoCloseable {
  private val threads = Executors.newFixedThreadPool(LookAhead.Threads, CoreInternals.daemonThreads("firesteel-look"))
  private val begun = mutable.ArrayBuffer.empty[Future[_]]

  private val looks: IndexedSeq[Option[Future[Original]]] = splits.toVector.map { case (split, path) =>
    if (!SourceFile.ObjectStores(path.takeWhile(_ != ':'))) None
    else {
      val look = begin(reading.look(split))
      begin(reading.lookAtDeletes(split))
      Some(look)
    }
  }
  threads.shutdown()

  /** It may have been taken at any time since the task began. */
  def first(index: Int): Original = looks(index).fold(reading.look(splits(index)._1)) { look =>
    try look.get()
    catch { case failure: ExecutionException => throw failure.getCause }
  }

  override def close(): Unit = begun.foreach(_.cancel(false))

  /** With the task's user and context, from which a connector may take its credentials. */
  private def begin[T](work: => T): Future[T] = {
    val user = UserGroupInformation.getCurrentUser
    val action: PrivilegedExceptionAction[T] = () => work
    val asTask: Callable[T] = () => {
      CoreInternals.joinTask(task)
      user.doAs(action)
    }
    val result = threads.submit(asTask)
    begun += result
    result
  }
}

private object LookAhead {

  /** For each task. Sixteen tasks then stay within the 96 connections that S3A has under Spark 3.5. */
  private val Threads = 6
}
