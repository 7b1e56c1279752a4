package dev.firesteel.sql.files

import dev.firesteel.conf.{Compression, Settings}
import dev.firesteel.store.files.FolderPlace
import org.apache.spark.sql.SparkSession

/** Where and on what terms a session keeps files. It travels inside tasks. */
private[files] final case class Keeping(
    place: FolderPlace,
    user: String,
    compression: Compression,
    minAgeMillis: Long,
    isDiskEncrypted: Boolean,
    isWarming: Boolean
)

private[files] object Keeping {
  def in(session: SparkSession, place: FolderPlace, isWarming: Boolean): Keeping = {
    val conf = session.sparkContext.getConf
    Keeping(
      place,
      session.sparkContext.sparkUser,
      Settings.CompressionMode(conf),
      Settings.FilesMinAge.in(session.sessionState.conf.getConfString(_, null)).toMillis,
      Settings.FilesEncryptedDisk(conf),
      isWarming
    )
  }

  /** Why this application keeps nothing at all, if that is so. */
  def obstacleIn(session: SparkSession): Option[String] =
    Some("spark.io.encryption.enabled is on, and entries are not encrypted")
      .filter(_ => session.sparkContext.getConf.getBoolean("spark.io.encryption.enabled", false))
}
