package org.apache.spark.storage.memory.firesteel

import org.apache.spark.annotation.Private
import org.apache.spark.{rpc, serializer, status, storage, ui, util}

/** Names for the private classes of Spark's that Firesteel extends or passes on from its own packages. */
@Private object SparkTypes {
  type AppHistoryServerPlugin = status.AppHistoryServerPlugin
  type BlockData = storage.BlockData
  type BlockManager = storage.BlockManager
  type BlockResult = storage.BlockResult
  type ChunkedByteBuffer = util.io.ChunkedByteBuffer
  type ChunkedByteBufferOutputStream = util.io.ChunkedByteBufferOutputStream
  type DiskStore = storage.DiskStore
  type ElementTrackingStore = status.ElementTrackingStore
  type OpenMemoryStore = storage.memory.firesteel.OpenMemoryStore
  type PartiallySerializedBlock[T] = storage.memory.PartiallySerializedBlock[T]
  type PartiallyUnrolledIterator[T] = storage.memory.PartiallyUnrolledIterator[T]
  type RpcEndpointRef = rpc.RpcEndpointRef
  type SerializerManager = serializer.SerializerManager
  type SparkUI = ui.SparkUI
}
