package dev.firesteel.sql.files

import dev.firesteel.store.files.{EntryIndex, NotKept}

/** Writes the entries that a scan lacks of one piece, the most general that it can.
  *
  * It is done before any row is given out, so whatever goes wrong, Spark's reader can start from the top.
  */
private[files] final class SplitFill(entries: SplitEntries) {
  import SplitFill._
  import entries.{file, keys, piece, terms}

  private val all = piece.columns.indices
  private val data = all.dropRight(piece.mask.size)

  /** What the one reading of the source took that Spark would have done too. */
  var stockNanos = 0L

  def run(): KeptSplit = {
    file.admit()
    NotKept.ifFails(piece.beforeKeeping())
    val kept = ifGeneral(shared)
      .orElse(ifGeneral(for (key <- keys.unfiltered; found <- exactly(piece.unfiltered.get, key)) yield found))
      .orElse(keys.exact.flatMap(exactly(piece.planned, _)))
      .getOrElse(throw NotKept.Unreadable)
    trim(kept)
    kept
  }

  /** Why other queries will not find what was kept, if that is so. */
  def limitOf(kept: KeptSplit): Option[String] = Some(kept.entries.head.index.key).filter(keys.isExact).map { key =>
    if (!entries.takesAllRows) "it is kept only for this filter, which could fail or do otherwise on more rows"
    else if (piece.isColumnar) "only the part that this filter reads is kept so far"
    else if (keys.unfiltered.contains(key) || !piece.isFiltered) s"it is kept only for these columns, $Irregular"
    else s"it is kept only for these columns and this filter, $Irregular"
  }

  private def ifGeneral(fill: => Option[KeptSplit]) = if (entries.takesAllRows) fill else None

  private def exactly(reader: PieceReader, key: String) =
    if (write(reader, all, Nil)(_ => Some(key))) entries.usable() else None

  private def shared: Option[KeptSplit] = {
    val reader =
      if (!piece.isColumnar) piece.strict else piece.unfiltered.filter(_ => isWorthAll).orElse(Some(piece.planned))
    def addData(reader: PieceReader, ordinals: Seq[Int], sizes: Seq[Int]) = write(reader, ordinals, sizes) { rows =>
      if (reader.isAll(rows)) Some(keys.shared)
      else keys.exact.filter(_ => (reader eq piece.planned) && ordinals == all)
    }
    def withMask = {
      val (missing, sizes) = KeptSplit.gapIn(entries.shared, piece.columns)
      for (mask <- piece.mask if missing == Seq(all.last))
        write(mask, missing, sizes)(rows => keys.mask.filter(_ => mask.isAll(rows)))
      entries.usable()
    }
    val (missing, sizes) = KeptSplit.gapIn(entries.shared, piece.columns)
    val lacking = missing.filter(data.contains)
    reader.flatMap { own =>
      if (lacking.isEmpty && missing.nonEmpty) withMask
      else if (!addData(own, lacking, sizes)) None
      // Huge values end a batch early, and new columns may then not line up with those that are kept.
      else withMask.orElse(ifGeneral(if (sizes.nonEmpty && addData(own, data, Nil)) withMask else None))
    }
  }

  /** Reading all of it costs this query more, so that waits until other filters have shown that it will pay. */
  private def isWorthAll: Boolean = {
    val others = file.entriesAt(piece.start).collect { case (entry, name) if keys.isExact(name.key) => entry.length }
    terms.isSmall && (others.nonEmpty || entries.shared.nonEmpty) || others.sum >= piece.length / ShareBeforeAll
  }

  /** Keeps the entries for other filters and other deletes from piling up. */
  private def trim(kept: KeptSplit): Unit = {
    val isShared = !keys.isExact(kept.entries.head.index.key)
    val (covered, others) = file
      .entriesAt(piece.start)
      .filter { case (entry, name) =>
        name.key.startsWith(keys.family) && name.key != keys.shared && !entries.holds(entry)
      }
      .partition { case (_, name) => isShared && piece.isColumnar && keys.isExact(name.key) }
    val newest = others.map { case (entry, _) => entry -> entry.lastModified }.sortBy(-_._2).map(_._1)
    val own = if (isShared) 0L else kept.entries.head.path.toFile.length
    val fitting = newest.scanLeft(own)(_ + _.length).tail.count(_ <= math.max(piece.length, LeastRoom))
    file.folder.remove(covered.map(_._1) ++ newest.drop(math.min(fitting, MostVariants)))
  }

  /** False if the reader failed, or `keyFor` has no key for so many rows. */
  private def write(reader: PieceReader, ordinals: Seq[Int], sizes: Seq[Int])(
      keyFor: Long => Option[String]
  ): Boolean = {
    val writer = file.writer()
    try {
      var readNanos = -System.nanoTime
      val columns = ordinals.map(ordinal => terms.types(ordinal) -> ordinal)
      val times = new TodaysTimes(if (piece.isColumnar) Nil else columns)
      val read = reader.read(columns, file.keeping.compression, sizes, times.watch)
      for (batch <- read.batches) {
        readNanos += System.nanoTime
        writer.append(batch.filed)
        readNanos -= System.nanoTime
      }
      readNanos += System.nanoTime
      val found = if (read.failure().isEmpty) NotKept.ifFails(keyFor(writer.rows)) else None
      for (key <- found) {
        file.requireUnchanged()
        val index = EntryIndex(
          key,
          file.source,
          times.expiry(isFiltered = piece.isFiltered && keys.exact.contains(key)),
          readNanos,
          if (keys.mask.contains(key)) 1 else all.size,
          ordinals.map(piece.columns),
          writer.finish()
        )
        entries.add(writer.publish(file.idOf(piece.start), index).toFile, key)
        stockNanos = math.max(stockNanos, readNanos)
      }
      found.nonEmpty
    } finally writer.close()
  }
}

private object SplitFill {
  private val Irregular = "since some of its lines or options make the rows depend on the query"

  /** A piece of a large scan is read whole once its exact entries have one in this many of its bytes. */
  private final val ShareBeforeAll = 8

  /** A piece has no more than this many entries for other filters and deletes, in no more than its own size or that room. */
  private final val MostVariants = 32
  private final val LeastRoom = 1L << 20
}
