package dev.firesteel.store.files

/** An entry's file name, which holds all that a look-up or an eviction needs.
  *
  * @param version of the source file
  * @param key of the split and of how it was read
  * @param worth the microseconds that reading the source took for each MiB of the entry
  */
private[firesteel] final case class EntryName(version: String, start: Long, key: String, columns: String, worth: Long) {
  override def toString: String = productIterator.mkString("-")
}

private[firesteel] object EntryName {
  private val Form = """(\w+)-(\d{1,18})-(\w+)-(\w+)-(\d{1,18})""".r

  def parse(text: String): Option[EntryName] = Some(text).collect { case Form(version, start, key, columns, worth) =>
    EntryName(version, start.toLong, key, columns, worth.toLong)
  }
}
