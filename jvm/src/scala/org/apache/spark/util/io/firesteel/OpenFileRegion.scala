package org.apache.spark.util.io.firesteel

import java.nio.ByteBuffer

import org.apache.spark.annotation.Private
import org.apache.spark.util.io.{ChunkedByteBuffer, ChunkedByteBufferFileRegion}

/** The kind of region that Spark sends a block in memory as, open to subclasses outside its package. */
@Private abstract class OpenFileRegion
    extends ChunkedByteBufferFileRegion(new ChunkedByteBuffer(Array.empty[ByteBuffer]), 0)
