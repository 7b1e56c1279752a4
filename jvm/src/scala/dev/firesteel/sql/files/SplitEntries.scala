package dev.firesteel.sql.files

import java.io.{File, IOException}

import dev.firesteel.store.FiresteelCachedBatch
import dev.firesteel.store.files.{Entry, NotKept}

/** Finds the entries of one piece of a file, and holds them open. It throws `NotKept`, or the folder's `IOException`. */
private[files] final class SplitEntries(val file: KeptFile, val piece: Piece, val terms: ScanTerms)
    extends AutoCloseable {
  val keys: EntryKeys = NotKept.ifFails(new EntryKeys(piece, file.idOf(piece.start)))

  private var open = Vector.empty[Entry]
  private var isExactOnly = piece.isFiltered && terms.needsSparksRows

  /** Whether the query can take more rows than its own reader gives, as far as is known. */
  def takesAllRows: Boolean = !isExactOnly

  def bytes: Long = file.entriesAt(piece.start).map(_._1.length).sum

  def shared: Seq[Entry] = withKeys(keys.shared :: keys.mask.toList)

  def holds(entry: File): Boolean = open.exists(_.path == entry.toPath)

  def batchesOf(kept: KeptSplit): Iterator[FiresteelCachedBatch] =
    kept.batches(piece.constants, terms.types.drop(piece.columns.size))

  def find(): Option[KeptSplit] = {
    val wanted = keys.exact.toSet ++ (if (takesAllRows) keys.mask ++ keys.unfiltered ++ Seq(keys.shared) else Nil)
    for ((entry, name) <- file.entriesAt(piece.start) if wanted(name.key)) add(entry, name.key)
    drop(open.filter(_.index.expiry <= System.currentTimeMillis))
    if (open.nonEmpty) NotKept.ifFails(piece.requireKeys())
    usable()
  }

  /** From the entries that are open. */
  def usable(): Option[KeptSplit] = {
    val general = if (takesAllRows) sound(() => shared).orElse(sound(() => withKeys(keys.unfiltered.toList))) else None
    if (general.exists(kept => piece.isFiltered && !terms.trial.forall(_.passes(batchesOf(kept))))) isExactOnly = true
    general.filter(_ => takesAllRows).orElse(sound(() => withKeys(keys.exact.toList)))
  }

  /** One that is damaged, or of another format version, is removed. */
  def add(entry: File, key: String): Unit =
    try {
      open :+= Entry.open(entry.toPath)
      if (open.last.index.key != key) drop(Seq(open.last))
    } catch { case _: IOException => file.folder.remove(Seq(entry)) }

  override def close(): Unit = open.foreach(_.close())

  private def withKeys(wanted: Seq[String]) = open.filter(entry => wanted.contains(entry.index.key))

  private def sound(among: () => Seq[Entry]): Option[KeptSplit] =
    KeptSplit.among(among(), piece.columns).flatMap { kept =>
      val damaged = kept.unsound
      drop(damaged)
      if (damaged.isEmpty) Some(kept) else sound(among)
    }

  private def drop(entries: Seq[Entry]): Unit = {
    open = open.diff(entries)
    entries.foreach(_.close())
    file.folder.remove(entries.map(_.path.toFile))
  }
}
