package dev.firesteel.store.files

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, DataInputStream, DataOutputStream}

import com.fasterxml.jackson.annotation.JsonIgnoreProperties
import dev.firesteel.util.LruMap

/** What a task did with one split.
  *
  * @param bytes that its machine holds of the split
  * @param notKept why it was not kept, or was kept only for such a query, or else empty
  */
private[firesteel] final case class SplitReport(
    source: Long,
    file: Long,
    start: Long,
    bytes: Long,
    savedNanos: Long,
    isHit: Boolean,
    notKept: String
) {
  def toBytes: Array[Byte] = {
    val buffer = new ByteArrayOutputStream
    val out = new DataOutputStream(buffer)
    Seq(source, file, start, bytes, savedNanos).foreach(out.writeLong)
    out.writeBoolean(isHit)
    out.writeUTF(notKept)
    buffer.toByteArray
  }
}

private[firesteel] object SplitReport {
  def parse(bytes: Array[Byte]): SplitReport = {
    val in = new DataInputStream(new ByteArrayInputStream(bytes))
    def long = in.readLong()
    SplitReport(long, long, long, long, long, in.readBoolean(), in.readUTF())
  }
}

/** A table or path in the file cache. In snake case, the names of its fields are public. Hits and misses count splits.
  *
  * @param readers the sessions that may see it
  */
@JsonIgnoreProperties(Array("readers"))
private[firesteel] final case class SourceRow(
    name: String,
    format: String,
    bytes: Long,
    hits: Long,
    misses: Long,
    savedSeconds: Double,
    notKept: Option[String],
    readers: Set[String] = Set.empty
)

/** The driver's account of the sources that this application has read with the file cache on. */
private[firesteel] final class FileSources {
  private val sources = new LruMap[Long, SourceRow](1000)

  /** By file and start: the source, and the bytes that it has been charged. */
  private val splits = new LruMap[(Long, Long), (Long, Long)](200000)

  /** Of the folder that was used last, on this machine. */
  @volatile var budget: Long = 0

  def rows: Seq[SourceRow] = synchronized(sources.values.toArray(Array.empty[SourceRow])).toList.sortBy(-_.savedSeconds)

  def row(source: Long): Option[SourceRow] = synchronized(Option(sources.get(source)))

  /** Gives the source's id. */
  def planned(name: String, format: String, notKept: Option[String], reader: String): Long = synchronized {
    val id = Digest.number(name, format)
    val row = sources.getOrDefault(id, SourceRow(name, format, 0, 0, 0, 0, None))
    sources.put(id, row.copy(notKept = notKept, readers = row.readers.take(1000) + reader))
    id
  }

  def record(report: SplitReport): Unit = synchronized {
    val notKept = Some(report.notKept).filter(_.nonEmpty)
    Option(splits.put((report.file, report.start), (report.source, report.bytes))).foreach(uncharge)
    change(report.source) { row =>
      row.copy(
        bytes = row.bytes + report.bytes,
        hits = row.hits + (if (report.isHit) 1 else 0),
        misses = row.misses + (if (report.isHit) 0 else 1),
        savedSeconds = row.savedSeconds + report.savedNanos / 1e9,
        notKept = notKept.orElse(row.notKept)
      )
    }
  }

  def saved(source: Long, nanos: Long): Unit = synchronized {
    change(source)(row => row.copy(savedSeconds = row.savedSeconds + nanos / 1e9))
  }

  def forgotten(files: Set[Long]): Unit = synchronized {
    for (split <- splits.keySet.toArray(Array.empty[(Long, Long)]) if files(split._1)) uncharge(splits.remove(split))
  }

  private def uncharge(charge: (Long, Long)): Unit = change(charge._1)(row => row.copy(bytes = row.bytes - charge._2))

  private def change(source: Long)(update: SourceRow => SourceRow): Unit =
    sources.computeIfPresent(source, (_, row) => update(row))
}
