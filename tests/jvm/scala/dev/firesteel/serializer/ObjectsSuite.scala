package dev.firesteel.serializer

import java.lang.Double.{doubleToRawLongBits, longBitsToDouble}
import java.lang.Float.{floatToRawIntBits, intBitsToFloat}
import java.time._
import java.util.UUID
import java.util.concurrent.atomic.AtomicLong
import java.util.regex.Pattern

import dev.firesteel.Slow
import dev.firesteel.bench.Generator
import dev.firesteel.serializer.core.StackGuard
import org.apache.avro.SchemaBuilder
import org.apache.avro.generic.{GenericDatumReader, GenericRecordBuilder}
import org.apache.avro.io.DecoderFactory
import org.apache.hadoop.io.{BytesWritable, LongWritable, MapWritable, NullWritable, Text}
import org.apache.spark.ml.linalg.{Matrices, Vectors}
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.GenericRowWithSchema
import org.apache.spark.sql.types._
import org.apache.spark.storage.StorageLevel

class ObjectsSuite extends RoundTrips {
  test("primitives, alone, as fields and in arrays") {
    survive(
      null,
      (),
      true,
      Byte.MinValue,
      Short.MinValue,
      Char.MaxValue,
      Int.MinValue,
      Long.MinValue,
      Long.MaxValue,
      1.5f,
      2.5
    )
    survive(Primitives(true, -1, -2, '\uffff', -3, Long.MinValue, 0.1f, 1e300))
    survive(
      Array(true, false),
      Array[Byte](1, -1),
      Array[Short](-9),
      Array('a', '\uffff'),
      Array(1),
      Array(1L),
      Array(1f),
      Array(1d)
    )
    survive(
      Array.empty[Int],
      Array.empty[Byte],
      Array(Array(1), null, Array(2, 3)),
      Array("a", null),
      Array(Dog("a", 1))
    )
  }

  test("every bit of a float") {
    val doubles =
      Array(0x7ff8000000000123L, 0xfff8000000000000L, Long.MinValue, 1L).map(longBitsToDouble) ++ Array.fill(99)(1.25)
    val floats = Array(0x7fc00123, Int.MinValue, 1).map(intBitsToFloat) ++ Array.fill(99)(0.1f)
    for ((array, boxed) <- copiesOf((doubles, doubles.toList)); copy <- Seq(array.toList, boxed)) {
      assert(copy.map(doubleToRawLongBits) == doubles.toList.map(doubleToRawLongBits))
    }
    for ((array, boxed) <- copiesOf((floats, floats.toList)); copy <- Seq(array.toList, boxed)) {
      assert(copy.map(floatToRawIntBits) == floats.toList.map(floatToRawIntBits))
    }
  }

  test("every UTF-16 unit of a string") {
    val odd =
      Seq("", "a" * 80 + "\u2013", "\ud83d\ude00", 0xd83d.toChar.toString, 0xdc00.toChar.toString, "\u0000", "\u00ff")
    for (text <- odd; length <- 0 to 130) survive(text.padTo(length, 'x'), Dog(text.padTo(length, 'x'), 1))
    // The same bytes, as Latin-1 and as UTF-16, in one dictionary.
    val twins = Seq.fill(50)(Seq("\u0013 ", "\u2013", null, "")).flatten
    assert(recordsOf(bytesOf(twins.map(Dog(_, 0)), StreamPurpose.Block), StreamPurpose.Block) == twins.map(Dog(_, 0)))
  }

  test("common records need no fallback") {
    val before = fallbackCounts
    val generator = new Generator(1)
    survive(
      generator.click(),
      generator.order(),
      (1, 2L),
      (1.0, "a"),
      ('a', true),
      (1, 2, 3, 4, 5, 6),
      Some(None),
      Left(1)
    )
    survive(
      Vector(1, 2),
      Map(1 -> List("a")),
      (1 to 9).map(n => n -> n).toMap,
      Set(1, 2),
      Trip(Meters(1), List(Meters(2)))
    )
    survive(JavaSamples.bean("a", null), JavaSamples.point(3, "x"), Row(1, "a", null), Vectors.dense(1, 2))
    survive(
      Vectors.sparse(9, Array(1), Array(2.0)),
      Matrices.dense(1, 2, Array(1, 2)),
      BigDecimal("1.50"),
      BigInt(2).pow(80)
    )
    survive(
      Instant.ofEpochSecond(-5, 7),
      LocalDate.MAX,
      LocalDateTime.MIN,
      java.sql.Date.valueOf("2020-02-29"),
      new UUID(1, 2)
    )
    assert(fallbackCounts == before)
  }

  test("fields keep their runtime class") {
    survive(
      List[Animal](Dog("a", 1), Cat(9), Fish, null).map(Holder(_)),
      Holder[Any](1),
      Holder[Any](1L),
      Holder(Array(1).toSeq)
    )
    for (copy <- copiesOf(new Derived(1))) assert(copy.ownId == 1 && copy.baseId == 2)
  }

  test("singletons stay single") {
    val singletons = Seq(
      None,
      Nil,
      Fish,
      IntegerType,
      StringType,
      JavaSamples.Colour.GREEN,
      Interned.Only,
      Weekday,
      classOf[Int],
      StorageLevel(true, false, false, 1)
    )
    for (one <- singletons; (alone, held) <- copiesOf(one).zip(copiesOf(Holder[AnyRef](one))))
      assert((alone eq one) && (held.value eq one))
    for (copy <- copiesOf(Weekday.Friday)) assert(copy == Weekday.Friday && copy.toString == "Friday")
  }

  test("times and big numbers") {
    val zone = ZoneId.of("Asia/Kolkata")
    survive(
      ZonedDateTime.of(2020, 1, 2, 3, 4, 5, 6, zone),
      OffsetDateTime.MAX,
      zone,
      Period.of(1, -2, 3),
      YearMonth.of(1, 2)
    )
    survive(Duration.ofSeconds(-1, 5), LocalTime.MAX, DayOfWeek.MONDAY, new java.util.Date(-1), new java.sql.Time(5))
    survive(
      java.sql.Timestamp.valueOf("1969-12-31 23:59:59.123456789"),
      java.sql.Timestamp.valueOf("1500-01-01 00:00:00.5")
    )
    survive(
      new java.math.BigDecimal("-1E+400"),
      java.math.BigInteger.valueOf(Long.MinValue),
      Decimal("12345678901234567890.12")
    )
  }

  test("classes of closed modules") {
    survive(
      JavaSamples.path(),
      new java.net.URI("file:/a?b"),
      java.util.Locale.CANADA,
      new java.io.File("a"),
      java.util.Optional.of(1)
    )
    survive(java.util.Currency.getInstance("EUR"), java.util.BitSet.valueOf(Array(5L)), java.util.Calendar.getInstance)
    for (copy <- copiesOf(Pattern.compile("a+", Pattern.CASE_INSENSITIVE))) assert(copy.matcher("AA").matches)
    for (copy <- copiesOf(new AtomicLong(4))) assert(copy.get == 4)
    for (copy <- copiesOf(new java.lang.StringBuilder("ab"))) assert(copy.toString == "ab")
    for (copy <- copiesOf(java.nio.ByteBuffer.wrap(Array[Byte](1, 2, 3), 1, 2)))
      assert(copy.get() == 2 && copy.remaining == 1)
    val failure = new IllegalStateException("outer", new java.io.IOException("inner"))
    for (copy <- copiesOf(failure)) {
      assert(copy.getCause.getMessage == "inner" && copy.getStackTrace.toSeq == failure.getStackTrace.toSeq)
    }
  }

  test("rows with a schema") {
    val schema =
      new StructType().add("a", IntegerType).add("b", ArrayType(new StructType().add("c", DecimalType(9, 2))))
    val row = new GenericRowWithSchema(Array(1, Seq(Row(new java.math.BigDecimal("1.50")))), schema)
    for (copy <- copiesOf(row)) assert(copy == row && copy.schema == schema && copy.getAs[Int]("a") == 1)
    assert(bytesOf(Seq.fill(5000)(row), StreamPurpose.Block).length < 5000)
  }

  test("Avro, Hadoop and protobuf") {
    val schema =
      SchemaBuilder.record("R").fields.requiredString("s").name("l").`type`.array.items.intType.noDefault.endRecord
    val record = new GenericRecordBuilder(schema).set("s", "a").set("l", java.util.Arrays.asList(1, 2)).build()
    survive(
      record,
      new GenericDatumReader[AnyRef](schema)
        .read(null, DecoderFactory.get.binaryDecoder(Array[Byte](2, 97, 2, 6, 0), null))
    )
    val map = new MapWritable
    map.put(new Text("k"), new LongWritable(2))
    survive(new Text("a\u2013"), new LongWritable(3), new BytesWritable(Array[Byte](1)), NullWritable.get, map)
    import org.sparkproject.spark_core.protobuf.{Struct, Value}
    survive(Struct.newBuilder.putFields("key", Value.newBuilder.setNumberValue(1.5).build()).build())
  }

  test("hooks are honoured") {
    for (copy <- copiesOf(new Shouter("abc"))) assert(copy.loud == "ABC")
    val forced = new Measured("abc")
    assert(forced.length == 3 && copiesOf(forced).forall(_.length == 3))
    for (copy <- copiesOf(new External(Seq(1, -2), Dog("a", 1))))
      assert(copy.numbers == Seq(1, -2) && copy.note == Dog("a", 1))
  }

  test("a hook's UTF strings, plain or not, and across the pieces of a long run") {
    val texts = Seq("", "plain", "caf\u00e9", "a" + 0.toChar, "\u2013") ++ Seq.fill(20)("x" * 65535)
    for (copy <- copiesOf(new Texts(texts))) assert(copy.texts == texts)
  }

  test("fields that a hook writes by hand are read as Java reads them, and fields that it drops are kept") {
    for (copy <- copiesOf(new ByHand("b", Some(1)))) assert(copy.first.contains(1) && copy.second == "b")
    for (copy <- copiesOf(new Forgetful(3))) assert(copy.number == 3)
  }

  test("one odd field takes the fallback alone, and is counted") {
    def counts = fallbackCounts.withDefaultValue(0L)
    val before = counts
    bytesOf(Seq.fill(10)(Holder(new Shouter("a"))), StreamPurpose.Block)
    assert(counts.filter { case (name, count) =>
      count != before(name)
    } == Map(classOf[Shouter].getName -> (before(classOf[Shouter].getName) + 10)))
  }

  test("lambdas") {
    val five = "12345".length
    for (copy <- copiesOf(Holder((n: Int) => n + five))) assert(copy.value(2) == 7)
    for (copy <- copiesOf(Holder(JavaSamples.adder(5)))) assert(copy.value.applyAsInt(2) == 7)
  }

  test("cycles and sharing survive within a record") {
    val ring = new Node(1, null)
    ring.next = Holder(List(new External(Nil, ring)))
    for (copy <- copiesOf(ring)) assert(copy.next.asInstanceOf[Holder[List[External]]].value.head.note eq copy)

    val (shared, buffer) = (Array(1), scala.collection.mutable.ArrayBuffer[AnyRef]())
    buffer += buffer
    for ((a, b, other, self) <- copiesOf((shared, Holder(shared), Array(1), buffer)))
      assert((a eq b.value) && (a ne other) && (self.head eq self))

    val many = Vector.tabulate(500)(new Node(_, null))
    for ((first, second) <- copiesOf((many, many.reverse))) assert(first.corresponds(second.reverse)(_ eq _))
  }

  test("a graph that doubles at each level stays small") {
    val tower = (1 to 60).foldLeft[Any](1)((below, _) => (below, below))
    assert(instance.serialize(tower).remaining < 10000)
  }

  test("nesting works up to the limit, and is refused past it", Slow) {
    def chain(length: Int) = (1 to length).foldLeft[Node](null)((next, label) => new Node(label, next))
    for (copy <- copiesOf(chain(StackGuard.MaxDepth))) {
      assert(Iterator.iterate(copy)(_.next.asInstanceOf[Node]).takeWhile(_ != null).size == StackGuard.MaxDepth)
    }
    assert(
      intercept[java.io.IOException](instance.serialize[Any](chain(StackGuard.MaxDepth + 1))).getMessage
        .contains("nest deeper")
    )
    survive(List.range(0, 1000000))
  }
}
