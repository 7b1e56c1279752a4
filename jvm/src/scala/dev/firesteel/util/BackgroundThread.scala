package dev.firesteel.util

import java.util.concurrent.ThreadPoolExecutor.DiscardPolicy
import java.util.concurrent.TimeUnit.NANOSECONDS
import java.util.concurrent.{CountDownLatch, ScheduledThreadPoolExecutor}

import scala.concurrent.duration.FiniteDuration

import org.apache.spark.storage.memory.firesteel.CoreInternals

/** A thread for the work that Spark's own threads must not wait for. Once closed, it drops what it is given. */
private[firesteel] final class BackgroundThread(name: String) {
  private val executor = new ScheduledThreadPoolExecutor(1, CoreInternals.daemonThreads(name), new DiscardPolicy)

  def run(purpose: String)(work: => Unit): Unit = executor.execute(() => BestEffort(purpose)(work))

  def after(delay: FiniteDuration, purpose: String)(work: => Unit): Unit = {
    val task: Runnable = () => BestEffort(purpose)(work)
    executor.schedule(task, delay.toNanos, NANOSECONDS)
  }

  def every(period: FiniteDuration, purpose: String)(work: => Unit): Unit =
    executor.scheduleWithFixedDelay(() => BestEffort(purpose)(work), period.toNanos, period.toNanos, NANOSECONDS)

  /** Waits for the work that was given so far, but for no longer than `timeout`. */
  def await(timeout: FiniteDuration): Unit = {
    val reached = new CountDownLatch(1)
    executor.execute(() => reached.countDown())
    reached.await(timeout.toNanos, NANOSECONDS)
  }

  def close(): Unit = executor.shutdownNow()
}
