package dev.firesteel.store

import scala.collection.mutable
import scala.concurrent.ExecutionContext.Implicits.global
import scala.concurrent.duration._
import scala.concurrent.{Await, Future, blocking}
import scala.util.{Random, Try}

import dev.firesteel.{ClusterSuite, Held}
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.StorageLevel._

/** Several users at once persist, read, unpersist, kill tasks and damage files, even ones being read. */
class ChaosSoak
    extends ClusterSuite(
      "spark.firesteel.memory" -> "24m",
      "spark.firesteel.quotas" -> "user1=8m",
      "spark.firesteel.disk.budget" -> "60m",
      "spark.locality.wait" -> "0s",
      "spark.task.maxFailures" -> "8"
    ) {
  import Data._

  private val levels =
    Seq(MEMORY_ONLY_SER, MEMORY_AND_DISK_SER, MEMORY_AND_DISK_SER_2, OFF_HEAP, DISK_ONLY, DISK_ONLY_2)

  private def source(kind: Int): RDD[Any] =
    (if (kind % 2 == 0) noise(sc, 2 + kind, 1 + kind / 2) else orders(sc, 4, 4000 * kind)).asInstanceOf[RDD[Any]]

  private def work(user: Int, deadline: Deadline, answers: Seq[Seq[Int]]): Map[String, Int] = {
    val (random, name) = (new Random(user), s"user$user")
    val caches = mutable.Buffer.empty[(RDD[Any], Seq[Int])]
    val done = mutable.Map.empty[String, Int].withDefaultValue(0)
    def pick[T](options: Seq[T]) = options(random.nextInt(options.size))
    def during(job: => Seq[Int])(interfere: => Unit) = {
      val running = Future(blocking {
        sc.setJobGroup(s"$name in the background", "", interruptOnCancel = random.nextBoolean())
        job
      })
      Thread.sleep(random.nextInt(150).toLong)
      interfere
      Await.ready(running, 2.minutes).value.get
    }
    sc.setLocalProperty("spark.firesteel.group", name)
    while (deadline.hasTimeLeft()) {
      val index = random.nextInt(caches.size.max(1))
      lazy val (cached, expected) = caches(index)
      val act =
        if (caches.size < 4) "persist" else pick(Seq("read", "read", "read", "peek", "unpersist", "kill", "damage"))
      act match {
        case "persist" =>
          val kind = random.nextInt(answers.size)
          caches += ((source(kind).persist(pick(levels)), answers(kind)))
        case "read" =>
          sc.setLocalProperty("spark.firesteel.priority", pick(Seq("0", "0", "1", "-1")))
          assert(digest(cached) == expected)
        case "peek" => assert(cached.mapPartitions(_.take(1)).count() == expected.size)
        case "unpersist" =>
          assert(during(digest(cached))(cached.unpersist(random.nextBoolean())).get == expected)
          caches.remove(index)
        case "kill" =>
          val outcome = during(digest(cached))(sc.cancelJobGroup(s"$name in the background"))
          assert(outcome.fold(_.getMessage.contains("cancelled"), _ == expected))
        case _ =>
          val rdd = cached.id
          // The driver shares the executors' disk, and so can strike in the middle of a read.
          val files = sc
            .parallelize(1 to 2, 2)
            .flatMap(_ => Harm.filesOf(rdd))
            .collect()
            .distinct
            .filter(_ => random.nextBoolean())
          assert(during(digest(cached))(files.foreach(file => Try(pick(Harm.all).inflict(file)))).get == expected)
      }
      done(act) += 1
    }
    done.toMap
  }

  test("no wrong answer, crash, deadlock or leak") {
    expectWarnings("is damaged", "have used up spark.firesteel.disk.budget")
    val length = sys.env.get("FIRESTEEL_SOAK_MINUTES").fold(1.0)(_.toDouble).minutes
    val (answers, deadline) = ((0 until 6).map(kind => digest(source(kind))), length.fromNow)
    val users = Future.traverse(List(1, 2, 3))(user => Future(blocking(work(user, deadline, answers))))
    info(Await.result(users, length + 3.minutes).mkString("\n"))
    assert(everywhere(() => org.apache.spark.SparkEnv.get.executorId).sorted == Seq("0", "1"), "an executor died")
    sc.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
    eventually(assert(held == Held.Nothing))
  }
}
