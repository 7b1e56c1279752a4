package dev.firesteel.util

import java.util.concurrent.ConcurrentHashMap

import scala.util.control.NonFatal

/** Runs bookkeeping whose failure must not reach a job. Each kind of failure is logged once. */
private[firesteel] object BestEffort {
  private val logged = ConcurrentHashMap.newKeySet[String]

  def apply(purpose: String)(work: => Unit): Unit =
    try work
    catch {
      case failure @ (NonFatal(_) | _: LinkageError | _: StackOverflowError) =>
        if (logged.add(purpose)) Log.warn(s"Firesteel could not $purpose. Jobs are not affected.", failure)
    }
}
