package dev.firesteel.sql.files

import dev.firesteel.store.files.{Digest, SplitId}

/** The keys under which a scan may find one piece of a file. Each extends the key of the more general entries.
  *
  * A shared entry holds all of the piece's rows, and serves any scan that it has the columns for. Where that cannot be
  * proved, an exact entry holds what one reader gave, and serves only the same columns under the same filters.
  */
private[files] final class EntryKeys(piece: Piece, id: SplitId) {

  /** Of all its entries that are read alike, under whatever filters and deletes. */
  val family: String = Digest.of(piece.key, ReaderKey.ofTask, id, piece.length)
  val shared: String = family + piece.deletes.fold("")(Digest.of(_))
  val mask: Option[String] = piece.mask.map(_ => shared + "m" + Digest.of(piece.columns.last))
  val exact: Option[String] = piece.filtersKey.map(under)

  /** Of text that must be read anew for other columns, but not for another filter. */
  val unfiltered: Option[String] =
    exact.filter(_ => !piece.isColumnar && piece.unfiltered.nonEmpty).map(_ => under(ReaderKey.NoFilters))

  def isExact(key: String): Boolean = key.startsWith(shared + "x")

  private def under(filters: String) = shared + "x" + Digest.of(piece.columns, filters)
}
