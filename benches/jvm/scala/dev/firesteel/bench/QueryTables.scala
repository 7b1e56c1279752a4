package dev.firesteel.bench

import dev.firesteel.bench.DataFrameTables.{skewed, uniform}
import org.apache.spark.sql.SparkSession

/** Writes the two tables of the query benchmark that are never used for tuning. Argument: a directory. */
object QueryTables {
  private def sometimes(nullOneIn: Int, salt: Int, value: String) = s"if(${uniform(nullOneIn, salt)} = 0, null, $value)"

  /** Nulls in most columns, short text and doubles. */
  private val Trips = Seq(
    "id as trip",
    s"${uniform(200000, 1)} as rider",
    s"timestamp_seconds(1640995200 + ${uniform(63072000, 2)}) as started",
    s"${sometimes(30, 3, s"int(1 + ${skewed(6, 4)})")} as passengers",
    s"${sometimes(50, 5, s"${skewed(4000, 6)} / 100")} as distance",
    s"cast(2.5 + ${skewed(9000, 7)} / 100 as decimal(10, 2)) as fare",
    s"${sometimes(3, 8, s"cast(${skewed(2000, 9)} / 100 as decimal(10, 2))")} as tip",
    s"${sometimes(40, 10, s"elt(${skewed(5, 11)}, 'card', 'cash', 'voucher', 'dispute', 'none')")} as payment",
    s"concat('Zone ', ${skewed(260, 12)}) as zone",
    s"${sometimes(4, 13, s"concat(${uniform(900, 14)}, ' ', conv(${skewed(90000, 15)}, 10, 36), elt(${skewed(4, 16)}, ' Street', ' Avenue', ' Park Lane', ' Way'))")} as address"
  )

  /** Keys that are text, wide decimals and rising times. */
  private val Payments = Seq(
    "md5(string(id)) as reference",
    s"concat('AC', lpad(${uniform(200000, 1)}, 8, '0')) as account",
    s"timestamp_millis(1672531200000 + id * 9000 + ${uniform(9000, 2)}) as paid",
    s"cast(${skewed(90000000, 3)} / 100 as decimal(20, 4)) as amount",
    s"cast(${uniform(300, 4)} / 10000 as decimal(6, 4)) as fee",
    s"0.5 + ${uniform(1000000, 5)} / 7e5 as rate",
    s"elt(${skewed(9, 6)}, 'USD', 'EUR', 'GBP', 'JPY', 'CHF', 'CAD', 'AUD', 'SEK') as currency",
    s"elt(${skewed(4, 7)}, 'settled', 'pending', 'refunded') as status",
    s"smallint(${skewed(400, 8)}) as category",
    s"${sometimes(5, 9, s"concat('Order ', ${uniform(1000000, 10)}, ' at Merchant ', ${skewed(30000, 11)})")} as memo"
  )

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS").getOrCreate()
    for ((name, rows, columns) <- Seq(("trips", 5000000L, Trips), ("payments", 3000000L, Payments)))
      spark.range(0, rows, 1, 2).selectExpr(columns: _*).write.parquet(s"${args(0)}/$name.parquet")
    spark.stop()
  }
}
