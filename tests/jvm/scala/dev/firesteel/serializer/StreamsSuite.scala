package dev.firesteel.serializer

import java.io._
import java.nio.ByteBuffer
import java.util.concurrent.{Callable, Executors}

import scala.util.Random

import dev.firesteel.Slow
import dev.firesteel.bench.{Generator, Measure}

class StreamsSuite extends RoundTrips {
  private def clicks(count: Int) = {
    val generator = new Generator(1)
    Vector.fill(count)(generator.click())
  }

  test("long streams under each compression, and what each costs") {
    val records = clicks(30000)
    val sizes = for (mode <- Seq("none", "auto", "zstd")) yield {
      val through = instanceWith("spark.firesteel.compression" -> mode)
      assert(recordsOf(bytesOf(records, StreamPurpose.Stream, through), StreamPurpose.Stream) == records)
      val block = bytesOf(records, StreamPurpose.Block, through)
      assert(recordsOf(block, StreamPurpose.Block) == records)
      block.length
    }
    assert(sizes(0) > sizes(1) * 2 && sizes(1) > sizes(2))
  }

  test("a record is copied before its call returns") {
    val out = new ByteArrayOutputStream
    val (stream, reused) = (instance.serializeStream(out), new Node(0, Array(0)))
    for (n <- 0 until 1000) {
      reused.label = n
      reused.next.asInstanceOf[Array[Int]](0) = -n
      stream.writeObject(reused)
    }
    stream.flush()
    val read = recordsOf(out.toByteArray, StreamPurpose.Stream).collect { case node: Node =>
      node.label -> node.next.asInstanceOf[Array[Int]](0)
    }
    assert(read == (0 until 1000).map(n => n -> -n))
  }

  test("flushed runs of pairs can be reordered and joined") {
    val (random, out) = (new Random(1), new ByteArrayOutputStream)
    val stream = instance.serializeStream(out)
    val runs = for (size <- Seq(1, 1, 5000, 1, 0, 63, 64, 65, 1, 20000, 2)) yield {
      val pairs = clicks(size).map(click => click.user -> click)
      out.reset()
      pairs.foreach { case (key, value) => stream.writeKey(key).writeValue(value) }
      stream.flush()
      pairs -> out.toByteArray
    }
    val shuffled = random.shuffle(runs)
    val joined = new ByteArrayInputStream(shuffled.flatMap(_._2.toSeq).toArray)
    assert(instance.deserializeStream(joined).asKeyValueIterator.toVector == shuffled.flatMap(_._1))
  }

  test("200 open streams hold under 32 MB", Slow) {
    val (records, generator) = (clicks(3000), new Generator(2))
    val orders = Vector.fill(3000)(generator.order())
    val nowhere = new OutputStream {
      override def write(byte: Int) = ()
      override def write(bytes: Array[Byte], from: Int, length: Int) = ()
    }
    for (values <- Seq(records, orders)) {
      val before = Measure.liveHeap
      val streams = Vector.fill(200)(instance.serializeStream(nowhere))
      for (value <- values; stream <- streams) stream.writeKey(1L).writeValue[Any](value)
      assert(Measure.liveHeap - before < 32e6)
      streams.foreach(_.close())
    }
  }

  test("an object that cannot be written is named by its path, and spoils nothing") {
    val lambda =
      intercept[NotSerializableException](instance.serialize(Holder(List(new Node(1, JavaSamples.plainAdder(1))))))
    assert(lambda.getMessage.contains("Holder.value[*].next"))
    survive(Dog("a", 1))
    for (purpose <- Seq(StreamPurpose.Stream, StreamPurpose.Block); before <- Seq(0, 3, 500)) {
      val out = new ByteArrayOutputStream
      val stream = instance.writer(out, purpose).writeAll(Iterator.fill[Any](before)(("a", Fish)))
      val failure = intercept[IOException](stream.writeObject(("b", new Unwilling)))
      assert(failure.getMessage.contains("Tuple2._2") && failure.getMessage.contains("not today"))
      stream.writeObject(("c", Cat(1))).close()
      assert(recordsOf(out.toByteArray, purpose) == Seq.fill(before)(("a", Fish)) :+ (("c", Cat(1))))
    }
  }

  test("a stream cut anywhere is an error, never a quiet end") {
    for ((purpose, count) <- Seq(StreamPurpose.Stream -> 3, StreamPurpose.Stream -> 140, StreamPurpose.Block -> 3)) {
      val bytes = bytesOf(Seq.tabulate(count)(Dog("name", _)), purpose)
      for (length <- (if (purpose == StreamPurpose.Block) 0 else 1) until bytes.length) {
        assert(!intercept[IOException](recordsOf(bytes.take(length), purpose)).isInstanceOf[EOFException])
      }
    }
  }

  test("any flipped bit is an error") {
    val bytes = bytesOf(clicks(5), StreamPurpose.Block) ++ bytesOf(clicks(2), StreamPurpose.Stream)
    for (at <- bytes.indices; bit <- 0 until 8) {
      intercept[IOException](recordsOf(bytes.updated(at, (bytes(at) ^ 1 << bit).toByte), StreamPurpose.Stream))
    }
  }

  test("threads read one buffer without changing it") {
    val words = List.tabulate(2000)("word" + _)
    val heap = instance.serialize(words)
    val original = heap.array.clone()
    val direct = ByteBuffer.allocateDirect(heap.remaining).put(heap.duplicate())
    direct.flip()
    val threads = Executors.newFixedThreadPool(8)
    val reads = for (buffer <- Seq(heap, direct.asReadOnlyBuffer); _ <- 1 to 40) yield {
      threads.submit((() => instanceWith().deserialize[Any](buffer)): Callable[Any])
    }
    assert(reads.forall(_.get == words) && heap.array.sameElements(original))
    threads.shutdown()
  }
}
