package dev.firesteel.sql

import dev.firesteel.ClusterSuite
import org.apache.spark.sql.DataFrame

/** Kernels whose rare cases need many values to show. Each must give what Spark does, for nearly every row by itself. */
class KernelsSuite extends ClusterSuite {
  import Answers._

  private val Rows = 20000

  private def table(columns: String*) =
    spark.range(0, Rows.toLong, 1, 2).selectExpr("id" +: columns: _*).localCheckpoint()

  private def random(size: Long, salt: Int) = s"pmod(xxhash64(id, $salt), $size)"

  /** @param mostAsked the share of its values that a kernel may leave to Spark */
  private def check(frame: DataFrame, mostAsked: Double)(expressions: String*): Unit = {
    val query = agreeing(frame)(_.selectExpr("id" +: expressions: _*)).head
    assert(nativeWork(query).matches("project( unusual)?"), nativeWork(query))
    assert(nativeCount(query, "askedRows") <= mostAsked * Rows * expressions.size)
  }

  test("a double is rounded by its shortest decimal") {
    val numbers =
      table(s"(${random(2000000, 1)} - 1000000) / power(10, ${random(7, 2)}) as x", s"${random(4096, 3)} / 1024 as y")
    val calls =
      for (name <- Seq("round", "bround"); places <- 0 to 5; value <- Seq("x", "y * x")) yield s"$name($value, $places)"
    check(numbers, 0)(calls :+ "cast(x as decimal(12, 2))": _*)
  }

  test("decimals are divided and rounded as Spark does") {
    val numbers = table(
      s"cast((${random(2000000, 1)} - 1000000) / 100 as decimal(12, 2)) as a",
      s"cast((${random(4000, 2)} - 2000.5) / 8 as decimal(20, 4)) as b"
    )
    check(numbers, 0)(
      "a / b",
      "b / 16",
      "id / b",
      "round(a / 8, 3)",
      "bround(b, 3)",
      "bround(a, -1)",
      "ceil(b)",
      "floor(a)"
    )
  }

  test("decimals of up to 38 digits lose the digits that they do in Spark") {
    val digits = (1 to 4).map(salt => s"string(${random(9000000000L, salt)} + 1000000000)").mkString(", ")
    val text = s"concat(if(id % 2 = 0, '-', ''), left(concat($digits), int(id % 27)), '0.', ${random(1L << 33, 5)})"
    val numbers = table(s"if(id % 50 = 0, null, cast($text as decimal(38, 10))) as x")
    check(numbers, 0.5)("-x", "abs(x)", "x - 1", "x + x", "x * 0.7", "x / 7", "round(x, 7)", "floor(x)", "double(x)")
  }

  test("times are cut where their zone's clocks say") {
    for (zone <- Seq("America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Monrovia"))
      withConf(spark, "spark.sql.session.timeZone" -> zone) {
        val times = table(s"timestamp_micros(${random(2000000000000000L, 1)} - 200000000000000) as t")
        val units =
          Seq("year", "quarter", "month", "week", "day", "hour", "minute").map(unit => s"date_trunc('$unit', t)")
        check(times, 0.02)(
          units ++ Seq("hour(t)", "timestamp(date(t))", "dayofyear(t)", "trunc(date(t), 'quarter')"): _*
        )
      }
  }

  test("arrays and maps are searched for a literal") {
    val items =
      s"slice(array(${(1 to 4).map(n => s"nullif(${random(6, n)}, 5)").mkString(", ")}), 1, int(${random(5, 5)}))"
    val nested = table(s"if(${random(9, 6)} = 0, null, $items) as a").selectExpr(
      "id",
      "a",
      "transform(a, n -> if(n = 4, null, named_struct('text', string(n)))) as b",
      "map_from_entries(transform(array_distinct(array_compact(a)), n -> (string(n), if(n = 1, null, array(n, id))))) as m"
    )
    check(nested.localCheckpoint(), 0)(
      "array_contains(a, 3L)",
      "array_contains(b.text, '2')",
      "m['2'][1]",
      "m['1'] is null",
      "size(element_at(m, '7'))",
      "array_contains(m['3'], 3L)"
    )
  }

  test("plain regular expressions match as Java's do") {
    val texts = table(s"translate(hex(${random(1L << 40, 1)}), '0123456', ' .-_ab\\n') as text")
    val patterns = Seq(
      "^[a-b.]+",
      "(\\\\d+)-?(\\\\w*?)[CF]$",
      "(?i)a|(bB)c?",
      "\\\\b[^ab\\\\s]{2,3}\\\\b",
      "(?:7|78)(8?9)?.",
      "\\\\.\\\\S"
    )
    val calls = patterns.flatMap(p =>
      Seq(s"text rlike '$p'", s"regexp_extract(text, '$p', 0)", s"regexp_replace(text, '$p', '[$$0]')")
    )
    check(texts, 0.6)(calls: _*)
  }
}
