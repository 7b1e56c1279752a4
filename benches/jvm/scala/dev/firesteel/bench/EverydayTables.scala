package dev.firesteel.bench

import dev.firesteel.bench.DataFrameTables.{skewed, uniform}
import org.apache.spark.sql.SparkSession

/** Writes the tables of the everyday queries. Argument: a directory. */
object EverydayTables {
  private def word(size: Int, salt: Int) = s"lower(conv(1000000 + ${skewed(size, salt)} * 7919, 10, 36))"

  /** A web shop's clicks, out of order in time. */
  private val Events = Seq(
    "id",
    s"${uniform(200000, 1)} as user_id",
    s"concat('s-', ${uniform(1500000, 2)}) as session",
    s"timestamp_seconds(1704067200 + ${uniform(31622400, 3)}) as ts",
    s"date_add(date '2024-01-01', int(${uniform(31622400, 3)} / 86400)) as day",
    s"concat('Country ', ${skewed(200, 4)}) as country",
    s"concat('City ', ${uniform(4000, 5)}) as city",
    s"elt(${skewed(5, 6)}, 'phone', 'desktop', 'tablet', 'tv') as device",
    s"int(${skewed(3000, 7)}) as item",
    s"concat('https://', ${word(900, 8)}, '.example.com/', ${word(40, 9)}, '/', ${skewed(300, 10)}, '?ref=', ${word(6, 11)}) as url",
    s"if(${uniform(8, 12)} = 0, concat(${word(2000, 13)}, ' ', ${word(300, 14)}), '') as phrase",
    s"concat_ws(' ', ${(15 to 19).map(word(20000, _)).mkString(", ")}) as title",
    s"concat(' ', ${word(30, 20)}, '_', ${word(12, 21)}, ',', ${word(50, 22)}, ' ') as tags",
    s"cast(0.5 + ${skewed(50000, 23)} / 100 as decimal(10, 2)) as price",
    s"int(1 + ${uniform(9, 24)}) as quantity",
    s"if(${uniform(20, 25)} = 0, null, ${uniform(100000000, 26)} / 1e6) as score",
    s"int(${skewed(30000, 27)}) as millis",
    s"smallint(800 + ${skewed(1800, 28)}) as width",
    s"${uniform(10, 29)} = 0 as is_new"
  )

  private val Users =
    Seq("id as user_id", s"concat('Segment ', ${skewed(12, 1)}) as segment", s"int(18 + ${uniform(60, 2)}) as age")

  private val Items =
    Seq(
      "int(id) as item",
      s"concat('Category ', ${skewed(40, 1)}) as category",
      s"concat('Brand ', ${uniform(300, 2)}) as brand"
    )

  /** The shape of the table in H2O's group-by benchmark. */
  private val Groups = Seq(
    s"format_string('id%03d', ${uniform(100, 1)}) as id1",
    s"format_string('id%03d', ${uniform(100, 2)}) as id2",
    s"format_string('id%010d', ${uniform(50000, 3)}) as id3",
    s"int(${uniform(100, 4)}) as id4",
    s"int(${uniform(100, 5)}) as id5",
    s"int(${uniform(50000, 6)}) as id6",
    s"int(1 + ${uniform(5, 7)}) as v1",
    s"int(1 + ${uniform(15, 8)}) as v2",
    s"${uniform(100000000, 9)} / 1e6 as v3"
  )

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS").getOrCreate()
    val tables =
      Seq(("events", 5000000L, Events), ("users", 200000L, Users), ("items", 2500L, Items), ("x", 5000000L, Groups))
    for ((name, rows, columns) <- tables)
      spark
        .range(0, rows, 1, if (rows > 1000000) 2 else 1)
        .selectExpr(columns: _*)
        .write
        .parquet(s"${args(0)}/$name.parquet")
    spark.stop()
  }
}
