package dev.firesteel.util

/** Whoever asks for a report, or for a release.
  *
  * @param session as `Owners` names it, or none for the application itself, which sees everything
  * @param isRemote whether it is a client of the Thrift server or of Spark Connect
  */
private[firesteel] final case class Viewer(session: Option[String], isRemote: Boolean) {

  /** What has no owner, such as an RDD, belongs to the application. */
  def owns(owner: Option[String]): Boolean = session.isEmpty || owner == session || owner.isEmpty && !isRemote
}

private[firesteel] object Viewer {
  val Application: Viewer = Viewer(None, isRemote = false)
}
