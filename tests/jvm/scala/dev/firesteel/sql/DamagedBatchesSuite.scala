package dev.firesteel.sql

import java.io.{ByteArrayInputStream, ByteArrayOutputStream, IOException}

import scala.util.Random

import dev.firesteel.Seeds
import dev.firesteel.conf.Compression
import dev.firesteel.ffi.{BatchBytes, BatchFile, FlatColumnGroup}
import dev.firesteel.serializer.{Mutations, RoundTrips}
import dev.firesteel.sql.program.ScanProgram
import dev.firesteel.sql.scan.CachedBatchReader
import dev.firesteel.sql.write.{BatchProgress, CachedBatchWriter, VectorBuilder}
import dev.firesteel.store.FiresteelCachedBatch
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.DataType

/** Reads mutated batches of cached DataFrames. `./dev fuzz` runs it for minutes. */
class DamagedBatchesSuite extends RoundTrips {

  private def batchesOf(bytes: Array[Byte]) =
    BatchFile.read(new ByteArrayInputStream(bytes)).map(FiresteelCachedBatch.of)

  private def fileOf(batches: Seq[CachedBatch]) = {
    val out = new ByteArrayOutputStream
    val writer = new BatchFile.Writer(out)
    batches.foreach(batch => writer.append(batch.asInstanceOf[FiresteelCachedBatch].filed))
    writer.finish()
    out.toByteArray
  }

  /** None for a clear error. */
  private def rowsOf(bytes: Array[Byte], types: Seq[DataType]): Option[Vector[InternalRow]] = {
    val reader = new CachedBatchReader(ScanProgram.reading(types, types.indices), batchesOf(bytes))
    try Some(reader.rows.map(_.copy()).toVector)
    catch { case _: IOException => None }
    finally reader.close()
  }

  private def eachBlock(check: (Seq[DataType], Vector[InternalRow], Mutations) => Unit): Unit = Seeds.each(40) { seed =>
    val frames = new RandomDataFrames(seed)
    val conf = new SQLConf
    conf.setConf(SQLConf.DATETIME_JAVA8API_ENABLED, true)
    val toInternal = SQLConf.withExistingConf(conf)(CatalystTypeConverters.createToCatalystConverter(frames.schema))
    val (placed, ordinals) =
      frames.schema
        .map(_.dataType)
        .zipWithIndex
        .filter(pair => PackedValue.isKnown(pair._1))
        .unzip
    val rows = frames.rows.map { row =>
      val whole = toInternal(row).asInstanceOf[InternalRow]
      InternalRow.fromSeq(ordinals.map(at => whole.get(at, frames.schema(at).dataType)))
    }
    val batches = CachedBatchWriter.forTable(placed, 100, Compression.Auto).fromRows(rows.iterator).toVector
    val bytes = fileOf(batches)
    val (expected, mutations) = (rowsOf(bytes, placed).get, new Mutations(bytes, new Random(seed)))
    // Spark compares and hashes rows as bytes.
    assert(expected == rows.map(UnsafeProjection.create(placed.toArray).andThen(_.copy())))
    if (placed.nonEmpty) for (round <- 1 to 100) withClue(s"round $round: ")(check(placed, expected, mutations))
  }

  test("damage is an error, never other rows") {
    eachBlock((types, expected, mutations) =>
      rowsOf(mutations.accidental(), types).foreach(rows => assert(rows == expected))
    )
  }

  test("damage under a good checksum is an error, or rows that lie within their own bytes") {
    var (refused, read) = (0, 0)
    eachBlock { (types, _, mutations) =>
      rowsOf(mutations.resealed(), types) match {
        case None => refused += 1
        case Some(rows) =>
          read += 1
          val rewrite = UnsafeProjection.create(types.toArray)
          // Spark refuses a decimal that has more digits than its type.
          try for (row <- rows) assert(rewrite(row).getSizeInBytes == row.asInstanceOf[UnsafeRow].getSizeInBytes)
          catch { case _: ArithmeticException => }
      }
    }
    assert(refused > 0 && read > 0)
  }

  test("a negative length of an array is refused, even if the lengths add up") {
    val layout = SqlColumnLayout.of(DataType.fromDDL("array<bigint>")).get
    val builder = new VectorBuilder(layout, new BatchProgress)
    Seq(-1000000, 1000001).foreach(builder.addInt)
    builder.children(0).addLong(7)
    val group = new FlatColumnGroup(builder.columns.toArray, builder.roles.toArray)
    val bytes =
      fileOf(Seq(new FiresteelCachedBatch(2, 100, new BatchBytes.OnHeap(group.encode(Compression.Auto)(_.toArray)))))
    assert(rowsOf(bytes, Seq(layout.dataType)).isEmpty)
  }
}
