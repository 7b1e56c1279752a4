package dev.firesteel.sql

import java.math.BigDecimal

import scala.util.Try

import dev.firesteel.{Held, Slow, SparkSuite}
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.functions._
import org.apache.spark.sql.types._
import org.apache.spark.sql.{DataFrame, Row, SparkSession}
import org.apache.spark.storage.StorageLevel._
import org.scalatest.BeforeAndAfterAll

/** What is cached and skipped, for every type. Local mode, since it runs hundreds of queries. */
class TypesSuite extends SparkSuite with BeforeAndAfterAll {
  import Answers._

  private lazy val spark: SparkSession =
    start("local[1]", "spark.sql.shuffle.partitions" -> "2", "spark.sql.datetime.java8API.enabled" -> "true")

  override def afterAll(): Unit = spark.stop()

  private def frameOf(schema: StructType, rows: Seq[Row]) =
    spark.createDataFrame(spark.sparkContext.parallelize(rows, 1), schema)

  private def single(dataType: DataType, values: Any*) =
    frameOf(new StructType().add("v", dataType), values.map(Row(_)))

  private def where(conditions: String*): Seq[DataFrame => DataFrame] =
    conditions.map(condition => (frame: DataFrame) => frame.where(condition))

  test("random schemas, data and filters, on both read paths, in memory and on disk")(checkRandomFilters(1 to 3))

  test("more random schemas, data and filters", Slow) {
    checkRandomFilters(4 to sys.env.getOrElse("FIRESTEEL_SEEDS", "12").toInt)
  }

  private def checkRandomFilters(seeds: Range): Unit = {
    for (seed <- seeds) withClue(s"seed $seed: ") {
      val random = new RandomDataFrames(seed.toLong)
      // Each filter is a branch of one query, which costs far less than a query each.
      val filters = Seq.fill(8)(random.filter())
      val shown = Seq("c0", "c3") ++ random.schema.fieldNames.drop(4).take(seed % 4)
      def filtered(frame: DataFrame) = filters.zipWithIndex
        .map { case (filter, index) => frame.where(filter).select(lit(index) +: shown.map(col): _*) }
        .reduce(_ union _)
      withConf(spark, BatchKey -> Seq(1, 3, 50)(seed % 3)) {
        sameWhenCached(frameOf(random.schema, random.rows), if (seed % 2 == 0) MEMORY_AND_DISK else DISK_ONLY)(filtered)
      }
    }
  }

  private def scanned(query: DataFrame): Long = {
    query.collect()
    scans(query).head.metrics("numOutputRows").value
  }

  test("batches and rows that cannot match never reach Spark") {
    withConf(spark, BatchKey -> 10) {
      val frame = spark
        .range(0, 100, 1, 1)
        .selectExpr("id", "id / 2 as d", "concat('Customer#', 100 + id) as s", "if(id = 55, null, id) as n")
        .cache()
      val batches = Seq("id = 5" -> 1, "id in (1, 99)" -> 2, "d > 44.5" -> 1, "s < 'Customer#120'" -> 2) ++
        Seq("s like 'Customer#13%'" -> 1, "n is null" -> 1, "id < 10 or d >= 45" -> 2, "id % 50 = 0" -> 10)
      // Spark's scan counts the rows of whole batches.
      for ((condition, expected) <- batches; isNative <- Seq(true, false))
        withConf(spark, "spark.firesteel.nativeScan" -> isNative) {
          assert(scanned(frame.where(condition)) == expected * 10, condition)
        }
      val rows = Seq("id = 5" -> 1, "id in (1, 7, 99)" -> 3, "d > 47" -> 5, "id >= 12 and 15 > id" -> 3) ++
        Seq("s like '%7'" -> 10, "s like '%#14%' and n < 43" -> 3, "s like '%0Cu%'" -> 0, "s = 'Customer#131'" -> 1)
      for ((condition, expected) <- rows) {
        val query = frame.where(condition)
        assert(query.collect().length == expected && nativeCount(query, "numOutputRows") == expected, condition)
      }
      frame.unpersist()
    }
  }

  test("the rows that a scan keeps have their own values, at any depth") {
    val columns = Seq("id", "int(id * 7 % 10) as digit", "repeat('ab', id % 4) as short", "string(id * 37) as long") ++
      Seq("if(id % 3 = 0, null, cast(id * 1e15 as decimal(30, 2))) as wide", "id % 2 = 0 as even", "float(id) as f") ++
      Seq("if(id % 7 = 0, null, named_struct('a', string(id), 'b', named_struct('c', sequence(0, id % 3)))) as s") ++
      Seq("map(id, array(named_struct('x', string(id)), null)) as m")
    val conditions = Seq("digit = 3", "short like '%ba%' and digit < 4", "long like '%11%'", "long like '%7373%'")
    val queries = where(conditions :+ "rand(7) < 0.5 and id > 150": _*) ++ Seq[DataFrame => DataFrame](
      _.where("digit > 7").drop("s", "m"),
      _.where("digit = 1").selectExpr("if(id < 450, null, s.b.c)", "size(m)")
    )
    for (level <- Seq(MEMORY_AND_DISK, DISK_ONLY)) withConf(spark, BatchKey -> 100) {
      sameWhenCached(spark.range(0, 500, 1, 1).selectExpr(columns: _*), level)(queries: _*)
    }
  }

  test("rows are byte for byte what Spark would write")(checkBytesOfRows(1 to 15))

  test("more rows are byte for byte what Spark would write", Slow)(checkBytesOfRows(16 to 60))

  private def checkBytesOfRows(seeds: Range): Unit = {
    for (seed <- seeds) withConf(spark, BatchKey -> 70) {
      val random = new RandomDataFrames(seed.toLong)
      // One column of a type that is left to Spark's projection would take the whole row with it.
      val placed = random.schema.filter(column => SqlColumnLayout.of(column.dataType).exists(_.isPlain))
      val frame = frameOf(random.schema, random.rows).select(placed.map(column => col(column.name)): _*)
      def bytes =
        frame.select("*").queryExecution.toRdd.map(_.asInstanceOf[UnsafeRow].getBytes.toVector).collect().toSeq
      val expected = bytes
      frame.cache()
      assert(bytes == expected, s"seed $seed")
      frame.unpersist()
    }
  }

  test("NaN is the greatest value") {
    for (
      dataType <- Seq(DoubleType, FloatType);
      values <- Seq[Seq[Any]](Seq(1.0, Double.NaN, null), Seq(Double.NaN, 1.0, null))
    ) {
      val frame = single(DoubleType, values: _*).select(col("v").cast(dataType)).cache()
      for (condition <- Seq(s"v = ${dataType.typeName}('NaN')", "v > 2", "v < 2", "v is null")) {
        assert(frame.where(condition).collect().length == 1, condition)
      }
      frame.unpersist()
    }
  }

  test("decimals at the edges of each width") {
    val edges = Seq("999999999999999999.99", "-999999999999999999.99", "92233720368547758.07", "92233720368547758.08")
    val cases = (20 -> (edges ++ Seq("1.28", "-1.29", "0.00"))) +:
      Seq(9, 10, 18, 19, 38).map(precision => precision -> Seq("", "-").map(_ + "9" * (precision - 2) + ".99"))
    for ((precision, texts) <- cases) withConf(spark, BatchKey -> 2) {
      val frame = single(DecimalType(precision, 2), texts.map(new BigDecimal(_)) :+ null: _*).cache()
      assert(frame.collect().map(row => String.valueOf(row.get(0))).toSeq == texts :+ "null")
      for (text <- texts) assert(frame.where(s"v = cast('$text' as decimal($precision, 2))").collect().length == 1)
      frame.unpersist()
    }
  }

  test("arrays beside the null type") {
    val arrays = single(ArrayType(StringType), Seq("a", "b"), Nil, Seq(null), null).selectExpr("v", "null as nothing")
    sameWhenCached(arrays)(where("nothing is null", "size(v) = 1"): _*)
  }

  test("strings of any bytes keep them, and sort by them") {
    val bytes = Seq(Seq(-1), Seq(-61), Seq(0), Seq(97, -128, 0), Nil).map(_.map(_.toByte).toArray)
    withConf(spark, BatchKey -> 1) {
      val conditions = Seq("v > 'z'", "v < 'a'", "v = cast(x'FF' as string)", "startswith(v, 'a')")
      sameWhenCached(single(BinaryType, bytes: _*).selectExpr("cast(v as string) as v"))(
        where(conditions: _*).map(_.andThen(_.selectExpr("hex(v)"))): _*
      )
    }
  }

  test("the types that only some Spark releases have, alone and nested") {
    val values = Seq(
      "make_interval(id, 1, 0, id, 0, 0, 1.5)",
      "parse_json(concat('{\"a\": ', id, '}'))",
      "concat(if(id % 2 = 0, 'A', 'a'), id) collate utf8_lcase",
      "make_time(id, 1, 2.5)",
      "cast(concat('2020-01-01 00:00:00.12345678', id) as timestamp_ntz(9))",
      "st_geomfromwkb(x'0101000000000000000000F03F0000000000000040')"
    )
    val enabled = Seq("timeType", "timestampNanosTypes", "geospatial").map(name => s"spark.sql.$name.enabled" -> true)
    withConf(spark, (BatchKey -> 2) +: enabled: _*) {
      val frames =
        values.flatMap(value => Try(spark.range(0, 7, 1, 1).selectExpr(s"if(id = 3, null, $value) as v")).toOption)
      assert(frames.size >= (if (spark.version < "4") 1 else if (spark.version < "4.3") 3 else values.size))
      for (frame <- frames) withClue(frame.schema) {
        val nested = frame.selectExpr("v", "array(v, null) as a", "named_struct('f', v) as s", "map(1, v) as m")
        sameWhenCached(frame)(where("v is null"): _*)
        sameWhenCached(nested, DISK_ONLY)()
        if (frame.schema.head.dataType.isInstanceOf[StringType])
          sameWhenCached(frame)(where("v = 'a0'", "v > 'A4'"): _*)
      }
    }
  }

  test("types nest to any depth") {
    val deep = (1 to 15).foldLeft("id")((inner, _) => s"array(named_struct('f', map('k', $inner)))")
    sameWhenCached(spark.range(5).selectExpr(s"$deep as v"))()
  }

  test("frames with no columns, and with no rows") {
    val pairs = frameOf(StructType.fromDDL("a int, b int"), Seq(Row(1, 1), Row(2, 1), Row(3, 2), Row(4, 3))).cache()
    assert(pairs.count() == 4 && pairs.crossJoin(pairs).count() == 16)
    assert(of(pairs.as("l").crossJoin(pairs.as("r")).select("r.b").distinct()) == Seq("(1)", "(2)", "(3)"))
    assert(pairs.select().cache().count() == 4)
    spark.catalog.clearCache()
    sameWhenCached(pairs.where("a > 9"))()
  }

  test("2,000 columns", Slow) {
    val types = Vector.tabulate(2000)(index => Seq(LongType, StringType, DoubleType)(index % 3))
    val schema = StructType(types.zipWithIndex.map { case (dataType, index) => StructField(s"c$index", dataType) })
    val rows =
      Seq.tabulate(30)(n => Row.fromSeq(types.indices.map(i => Seq[Any](n.toLong * i, s"$n-$i", n / 8.0)(i % 3))))
    val frame = frameOf(schema, rows).cache()
    assert(frame.collect().toSeq == rows)
    assert(frame.where("c1998 = 3996").select("c1999").collect().toSeq == Seq(Row("2-1999")))
    frame.unpersist(blocking = true)
  }

  test("one value of 200 MB", Slow) {
    val large = udf { (seed: Long) =>
      val bytes = new Array[Byte](if (seed == 1) 200000000 else 5)
      new java.util.Random(seed).nextBytes(bytes)
      bytes
    }
    val frame = spark.range(0, 3, 1, 1).select(large(col("id")).as("v"))
    val expected = of(frame.selectExpr("length(v)", "crc32(v)"))
    assert(of(frame.cache().selectExpr("length(v)", "crc32(v)")) == expected)
    assert(Held.here.usage.memoryBytes > 200000000)
    frame.unpersist(blocking = true)
  }
}
