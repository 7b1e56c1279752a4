package dev.firesteel.serializer

import java.io.{InputStream, OutputStream}
import java.nio.ByteBuffer

import scala.reflect.ClassTag

import dev.firesteel.conf.{Compression, ObjectMode}
import dev.firesteel.serializer.fused.ShapeLearner
import org.apache.spark.serializer.{DeserializationStream, SerializationStream, SerializerInstance}
import org.apache.spark.storage.memory.firesteel.SparkTypes.ChunkedByteBufferOutputStream

/** Between calls it keeps only the shape of its records, so a failure cannot spoil it. */
private[firesteel] final class FiresteelInstance(
    catalog: SerializerCatalog,
    compression: Compression,
    objects: ObjectMode,
    defaultLoader: Option[ClassLoader],
    context: SerializerContext
) extends SerializerInstance {
  private[this] var shapes: (ClassLoader, ShapeLearner) = _

  override def serialize[T: ClassTag](value: T): ByteBuffer = {
    val out = new SingleFrame
    val records = writer(out, StreamPurpose.Value)
    records.write(value.asInstanceOf[AnyRef])
    records.finish()
    out.frame
  }

  override def deserialize[T: ClassTag](bytes: ByteBuffer): T = readOne(bytes, defaultLoader)

  override def deserialize[T: ClassTag](bytes: ByteBuffer, loader: ClassLoader): T =
    readOne(bytes, Option(loader).orElse(defaultLoader))

  override def serializeStream(out: OutputStream): SerializationStream = out match {
    case block: BlockOutput => block.open()
    // A task's result goes to such a buffer, and `spark.driver.maxResultSize` must count what the driver will hold.
    case _: ChunkedByteBufferOutputStream => writer(out, StreamPurpose.Stream, Compression.None)
    case _ => writer(out, StreamPurpose.Stream)
  }

  override def deserializeStream(in: InputStream): DeserializationStream = reader(in, StreamPurpose.Stream)

  def writer(out: OutputStream, purpose: StreamPurpose, compression: Compression = compression): RecordWriter = {
    val streamClasses = classes(defaultLoader)
    val isFused = objects == ObjectMode.Auto && purpose != StreamPurpose.Value
    val shared = if (isFused) Some(() => shapesUnder(streamClasses.loader)) else None
    new RecordWriter(out, purpose, compression, objects, streamClasses, context.classIds, shared)
  }

  def reader(in: InputStream, purpose: StreamPurpose): RecordReader =
    new RecordReader(in, purpose, classes(defaultLoader), context.classIds)

  private def shapesUnder(loader: ClassLoader): ShapeLearner =
    Option(shapes).filter(_._1 eq loader).map(_._2).getOrElse {
      val learner = new ShapeLearner
      shapes = (loader, learner)
      learner
    }

  private def readOne[T: ClassTag](bytes: ByteBuffer, loader: Option[ClassLoader]): T =
    new RecordReader(new BufferInput(bytes.duplicate()), StreamPurpose.Value, classes(loader), context.classIds)
      .readObject[T]()

  private def classes(loader: Option[ClassLoader]) = new CatalogClasses(catalog, loader, context.fallbacks)
}

/** Marks an output as a cached block's, for code of Spark's that opens the stream itself. */
private[firesteel] final class BlockOutput(target: OutputStream, val open: () => SerializationStream)
    extends OutputStream {
  override def write(byte: Int): Unit = target.write(byte)
  override def write(bytes: Array[Byte], from: Int, length: Int): Unit = target.write(bytes, from, length)
  override def flush(): Unit = target.flush()
  override def close(): Unit = target.close()
}

/** Keeps the one frame of a single value. */
private final class SingleFrame extends OutputStream {
  var frame: ByteBuffer = _

  override def write(byte: Int): Unit = throw new UnsupportedOperationException

  // A copy, since Spark sometimes takes a buffer's whole array for its contents.
  override def write(bytes: Array[Byte], from: Int, length: Int): Unit =
    frame = ByteBuffer.wrap(java.util.Arrays.copyOfRange(bytes, from, from + length))
}

private final class BufferInput(buffer: ByteBuffer) extends InputStream {
  override def available(): Int = buffer.remaining

  override def read(): Int = if (buffer.hasRemaining) buffer.get() & 0xff else -1

  override def read(target: Array[Byte], from: Int, wanted: Int): Int = {
    val count = math.min(wanted, buffer.remaining)
    buffer.get(target, from, count)
    if (count == 0 && wanted > 0) -1 else count
  }
}
