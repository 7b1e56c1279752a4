package dev.firesteel.util

import java.io.IOException
import java.nio.file.attribute.PosixFilePermissions
import java.nio.file.{Files, Path}

/** Makes sure that other users of this machine cannot put their own files in the place of ours. */
private[firesteel] object Permissions {
  private val OthersWrite = 0x2
  private val GroupWrites = 0x10
  private val GroupAndOthers = 0x3f
  private val Sticky = 0x200
  private val Root = 0

  /** A container's user may have no name, so this goes by the owner of a new file. */
  private lazy val ownId: Int = {
    val file = Files.createTempFile("firesteel-", "")
    try attribute(file, "uid")
    finally Files.delete(file)
  }

  /** Whoever may rename a folder above this one could put another at its path. */
  def requireFixedPath(folder: Path): Unit =
    for (parent <- Iterator.iterate(folder.getParent)(_.getParent).takeWhile(_ != null)) {
      val writers = if (attribute(parent, "gid") == attribute(folder, "gid")) OthersWrite else OthersWrite | GroupWrites
      val mode = attribute(parent, "mode")
      if ((mode & writers) != 0 && (mode & Sticky) == 0)
        throw new IOException(s"other users can rename files in $parent")
    }

  /** Makes or finds a folder in `directory` that only this user can enter, and returns its real path. */
  def privateFolder(directory: Path, name: String): Path = {
    val parent = created(directory).toRealPath()
    if (attribute(parent, "uid") != Root) requireOwn(parent)
    if ((attribute(parent, "mode") & (GroupWrites | OthersWrite)) != 0)
      throw new IOException(s"other users can write to $parent. Name a folder of your own, or run chmod go-w on it")
    val folder = created(parent.resolve(name))
    requireOwn(folder)
    if ((attribute(folder, "mode") & GroupAndOthers) != 0)
      throw new IOException(s"other users can enter $folder. Delete it, and it is made again")
    requireFixedPath(folder)
    folder
  }

  def created(folder: Path): Path =
    if (Files.isDirectory(folder)) folder
    else if (Files.isRegularFile(folder)) throw new IOException(s"$folder is not a folder")
    else
      Files.createDirectories(
        folder,
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"))
      )

  private def requireOwn(path: Path): Unit =
    if (attribute(path, "uid") != ownId) throw new IOException(s"$path belongs to ${Files.getOwner(path)}")

  private def attribute(path: Path, name: String) = Files.getAttribute(path, s"unix:$name").asInstanceOf[Int]
}
