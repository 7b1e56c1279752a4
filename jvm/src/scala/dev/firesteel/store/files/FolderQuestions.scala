package dev.firesteel.store.files

import java.io.IOException

import dev.firesteel.util.RpcMessage

/** What a driver asks of a machine's folder. An answer is the text of a failure, or else a result. */
private[firesteel] object FolderQuestions {
  type Place = (String, Option[Long])

  /** The files, the same with their lengths and times, and the time to note as their last read. */
  val Survey: RpcMessage[(Place, Array[Long], Array[Long], Option[Long])] = new RpcMessage("survey the file cache")

  /** Each file's last read, the starts of its kept splits, and the folder's `admitsAfter`. */
  type Surveyed = (Array[Long], Array[Array[Long]], Long)

  /** The user and the paths. It gives each file that was removed, with its bytes. */
  val Forget: RpcMessage[(Place, String, Array[String])] = new RpcMessage("forget files")

  /** The directory, and how to reach its sources. It is answered at once. */
  val StartSweep: RpcMessage[(String, Sweep.Settings)] = new RpcMessage("sweep the file cache")

  val answer: PartialFunction[Any, Either[String, Any]] = {
    case Survey((where, files, stamped, now)) =>
      withFolder(where) { (folder, place) =>
        val starts = files.map(folder.entriesOf(_).map(_._2.start).filter(_ != Note.Start).distinct.toArray)
        (folder.lastReads(place, stamped, now), starts, folder.admitsAfter(place))
      }
    case Forget((where, user, paths)) => withFolder(where)((folder, _) => folder.forget(user, paths.toList: _*).toArray)
    case StartSweep((directory, settings)) => Right(Sweeper.submit(directory, settings))
  }

  private def withFolder(where: Place)(ask: (FileFolder, FolderPlace) => Any) = {
    val place = FolderPlace(where._1, where._2)
    try Right(ask(FileFolder.open(place), place))
    catch { case failure: IOException => Left(FileFolder.describe(place, failure)) }
  }
}
