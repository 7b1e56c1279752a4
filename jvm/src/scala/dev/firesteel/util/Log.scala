package dev.firesteel.util

import org.slf4j.LoggerFactory

/** Everything that Firesteel logs has one logger's name, so that users can set its level in one line. */
private[firesteel] object Log {
  private val logger = LoggerFactory.getLogger("dev.firesteel.Firesteel")
  private val warned = new LruMap[String, Boolean](100)

  def info(message: String): Unit = logger.info(message)
  def warn(message: String): Unit = logger.warn(message)
  def warnOnce(message: String): Unit = if (!warned.synchronized(warned.put(message, true))) warn(message)
  def warn(message: String, cause: Throwable): Unit = logger.warn(message, cause)
}
