package dev.firesteel.store.files

import java.util.concurrent.FutureTask

/** A file that a scan is about to read.
  *
  * @param stamp changes with its rows, as far as the listing shows
  * @param locate gives its qualified path, which is slow to make for thousands of files
  */
private[firesteel] final class ListedFile(val length: Long, val stamp: Long, locate: => String) {
  def path: String = locate
}

/** What the folders know of each of a scan's files. */
private[firesteel] sealed trait Standings {

  /** @param file from [[Digest.ofFile]], which is slow to make for thousands of files */
  def of(file: => Long): Option[FileStanding]
}

private[firesteel] object Standings {
  val Unknown: Standings = new Each(Nil)

  final class Each(all: Seq[FileStanding]) extends Standings {
    private val byFile = all.map(standing => standing.file -> standing).toMap
    override def of(file: => Long): Option[FileStanding] = byFile.get(file)
  }

  private final class Alike(standing: FileStanding) extends Standings {
    override def of(file: => Long): Option[FileStanding] = Some(standing)
  }

  /** If all of a sample is kept on the same machines, it speaks for the rest. A task still finds what is missing. */
  def alike(sample: Seq[FileStanding]): Option[Standings] =
    Some(sample.minBy(_.idleSince.getOrElse(Long.MaxValue)))
      .filter(_ => sample.forall(_.isKept) && sample.map(_.hosts.values.flatten.toSet).distinct.size == 1)
      .map(new Alike(_))
}

/** What the folders know of a scan's files.
  *
  * @param sample enough to plan by, each with the bytes of the scan that it stands for
  */
private[firesteel] final class Survey(val sample: Seq[(FileStanding, Long)], whole: FutureTask[Standings]) {

  /** It may have to wait. */
  def all: Standings = {
    whole.run()
    whole.get
  }
}

private[files] object Survey {

  /** With more files than this, asking about each would slow the planning. */
  final val FewFiles = 128
  private final val Points = 48

  /** The files that lie at even steps through all the bytes, each with the bytes of its steps. */
  def sampleOf(files: IndexedSeq[ListedFile]): Seq[(ListedFile, Long)] = {
    val ends = new Array[Long](files.size)
    for (at <- ends.indices) ends(at) = (if (at == 0) 0 else ends(at - 1)) + files(at).length + 1
    val step = ends.last / Points
    val chosen = Vector.tabulate(Points) { point =>
      val found = java.util.Arrays.binarySearch(ends, step * point + step / 2)
      if (found < 0) -found - 1 else found
    }
    chosen.distinct.map(at => files(at) -> step * chosen.count(_ == at))
  }
}
