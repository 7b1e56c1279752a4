package dev.firesteel.store.files

import java.util.concurrent.TimeUnit.NANOSECONDS

import scala.collection.concurrent.TrieMap
import scala.concurrent.Await
import scala.concurrent.duration._
import scala.util.Try

import dev.firesteel.util.{Log, RpcMessage}
import org.apache.spark.scheduler.{SparkListener, SparkListenerExecutorRemoved}
import org.apache.spark.storage.memory.firesteel.SparkTypes.RpcEndpointRef

/** What the folders know of one source file.
  *
  * @param idleSince set if it is to be kept, at the cost of entries that have not been used since then
  * @param hosts that hold each split, by its start
  */
private[firesteel] final case class FileStanding(
    file: Long,
    isKept: Boolean,
    idleSince: Either[NotKept, Long],
    hosts: Map[Long, Seq[String]]
) {

  /** @param keepsMore false if the query may stop before a split's end */
  def admission(keepsMore: Boolean): Either[NotKept, Long] = if (keepsMore) idleSince else Left(NotKept.Partial)
}

/** The driver's way to its own folder, and to that of each machine with an executor.
  *
  * @param onNewMachine is given the way to send a message to that machine
  */
private[firesteel] final class FolderHosts(onNewMachine: (AnyRef => Unit) => Unit) extends SparkListener {
  import FolderHosts._
  import FolderQuestions.{Forget, Surveyed, answer}

  private val executors = TrieMap.empty[String, (String, RpcEndpointRef)]

  val receive: PartialFunction[Any, AnyRef] = { case Register((executor, host, endpoint)) =>
    val isNew = !executors.values.exists(_._1 == host)
    executors(executor) = host -> endpoint
    if (isNew) onNewMachine(endpoint.send)
    None
  }

  override def onExecutorRemoved(event: SparkListenerExecutorRemoved): Unit = executors -= event.executorId

  /** Left if no folder can be used. `isRead` says that the files are about to be read to their ends. */
  def survey(
      place: FolderPlace,
      files: Array[Long],
      stamped: Array[Long],
      isRead: Boolean
  ): Either[String, IndexedSeq[FileStanding]] = {
    val now = System.currentTimeMillis
    val question =
      FolderQuestions.Survey(((place.directory, place.budget), files, stamped, Some(now).filter(_ => isRead)))
    val hosts = math.max(MostFilesAsked / math.max(files.length, 1), 8)
    val (failures, answers) = ask[Surveyed](question, hosts, 1.second + (files.length / 20).millis)
    failures.foreach(Log.warnOnce)
    val workers = if (answers.exists(_._1.nonEmpty)) answers.filter(_._1.nonEmpty) else answers
    if (answers.isEmpty) Left(failures.head)
    else
      Right(files.indices.map { file =>
        // The driver may share an executor's folder, and has then just noted this very read.
        val lastRead = answers.map(_._2._1(file)).filter(_ < now).foldLeft(0L)(_ max _)
        // An entry must have waited twice as long as this file did, so a loop over too much keeps what it has.
        val idleSince = lastRead - (now - lastRead)
        val admission =
          if (lastRead == 0) Left(NotKept.FirstRead)
          else Either.cond(workers.exists(_._2._3 < idleSince), idleSince, NotKept.NoRoom)
        val holders =
          for ((host, (_, starts, _)) <- answers; name <- host.toList; start <- starts(file)) yield start -> name
        val hosts = holders.groupBy(_._1).map { case (start, pairs) => start -> pairs.map(_._2) }
        FileStanding(files(file), answers.exists(_._2._2(file).nonEmpty), admission, hosts)
      })
  }

  /** It waits for no answer. */
  def tell(message: AnyRef): Unit = {
    answer(message)
    executors.values.toMap.values.foreach(_.send(message))
  }

  /** Gives each file that was removed, with its bytes. */
  def forget(place: FolderPlace, user: String, paths: Seq[String]): Seq[(Long, Long)] = {
    val question = Forget(((place.directory, place.budget), user, paths.toArray))
    val (failures, answers) = ask[Array[(Long, Long)]](question, Int.MaxValue, 2.minutes)
    if (answers.isEmpty) throw new IllegalStateException(failures.head)
    failures.foreach(Log.warn)
    answers.flatMap(_._2)
  }

  /** The failures, and the answers with their hosts. The driver's has none. */
  private def ask[T](
      question: AnyRef,
      mostHosts: Int,
      patience: FiniteDuration
  ): (Seq[String], Seq[(Option[String], T)]) = {
    val own = None -> answer(question)
    val pending = executors.values.toMap.toList.sortBy(_._1).take(mostHosts).map { case (host, endpoint) =>
      host -> endpoint.ask[Either[String, Any]](question)
    }
    val deadline = System.nanoTime + patience.toNanos
    val all = own :: pending.map { case (host, reply) =>
      val outcome = Try(Await.result(reply, Duration(math.max(deadline - System.nanoTime, 0), NANOSECONDS)))
      Some(host) -> outcome
        .getOrElse(Left("Firesteel's file cache did not answer"))
        .left
        .map(cause => s"On $host: $cause")
    }
    (
      all.collect { case (_, Left(cause)) => cause },
      all.collect { case (host, Right(result)) => host -> result.asInstanceOf[T] }
    )
  }
}

private[firesteel] object FolderHosts {

  /** An executor's id, its host, and where it answers [[FolderQuestions]]. */
  val Register: RpcMessage[(String, String, RpcEndpointRef)] = new RpcMessage("register a file cache")

  /** In all, for one scan. Past that, only some hosts are asked. */
  private val MostFilesAsked = 2000000
}
