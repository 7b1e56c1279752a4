package dev.firesteel.store

import java.io.{InputStream, OutputStream}

import scala.reflect.ClassTag

import org.apache.spark.serializer.Serializer
import org.apache.spark.storage.BlockId
import org.apache.spark.storage.memory.firesteel.BlockManagerAccess
import org.apache.spark.storage.memory.firesteel.SparkTypes.SerializerManager

/** Gives every RDD block our format, with no compression of Spark's on top. */
private[firesteel] class BlockSerializerManager(blocks: BlockManagerAccess, serializer: Serializer, format: BlockFormat)
    extends SerializerManager(serializer, blocks.conf, blocks.security.getIOEncryptionKey()) {

  override def canUseKryo(tag: ClassTag[_]): Boolean = false

  override def wrapForCompression(id: BlockId, out: OutputStream): OutputStream =
    if (id.isRDD) format.mark(out) else super.wrapForCompression(id, out)

  override def wrapForCompression(id: BlockId, in: InputStream): InputStream =
    if (id.isRDD) in else super.wrapForCompression(id, in)

  override def dataDeserializeStream[T](id: BlockId, in: InputStream)(tag: ClassTag[T]): Iterator[T] =
    if (id.isRDD) format.read(in) else super.dataDeserializeStream(id, in)(tag)
}
