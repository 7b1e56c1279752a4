package dev.firesteel.bench

import org.apache.spark.ml.functions.array_to_vector
import org.apache.spark.sql.functions.expr
import org.apache.spark.sql.{DataFrame, SparkSession}

/** The tables of the DataFrame benchmark, and their queries. `main` writes the synthetic ones to a directory. */
object DataFrameTables {

  /** One column, a selective filter, a string filter and a group by. */
  val queries: Map[String, Seq[String]] = Map(
    "lineitem" -> Seq(
      "select sum(l_partkey) from t",
      "select sum(l_extendedprice * l_discount) from t where l_shipdate >= date'1994-01-01' and " +
        "l_shipdate < date'1995-01-01' and l_discount between 0.05 and 0.07 and l_quantity < 24",
      "select count(*) from t where l_comment like '%express%' and l_shipmode = 'AIR'",
      "select l_returnflag, l_linestatus, count(*), max(l_extendedprice) from t group by 1, 2"
    ),
    "orders" -> Seq(
      "select sum(o_custkey) from t",
      "select sum(o_totalprice) from t where o_orderdate between date'1995-03-01' and date'1995-03-31'",
      "select count(*) from t where o_comment like '%special%'",
      "select o_orderpriority, count(*), max(o_totalprice) from t group by 1"
    ),
    "nested" -> Seq(
      "select sum(address.postcode) from t",
      "select sum(size(lines)) from t where customer = 77",
      "select count(*) from t where array_contains(tags, 'tag3')",
      "select line.quantity, max(line.price) from t lateral view explode(lines) as line group by 1"
    ),
    "wide" -> Seq(
      "select sum(c100) from t",
      "select max(c1), max(c199) from t where c0 < 100",
      "select count(*) from t where c102 like 'label1%'",
      "select c2, count(*), max(c5) from t group by 1"
    ),
    "vectors" -> Seq(
      "select sum(id) from t",
      "select features from t where id % 50000 = 7",
      "select count(*) from t where source = 'site3'",
      "select label, count(features) from t group by 1"
    ),
    "partsupp" -> Seq(
      "select sum(ps_availqty) from t",
      "select sum(ps_supplycost * ps_availqty) from t where ps_suppkey = 1234",
      "select count(*) from t where ps_comment rlike 'ironic (pinto|requests)'",
      "select ps_suppkey % 25, count(*), min(ps_supplycost) from t group by 1"
    ),
    "telemetry" -> Seq(
      "select avg(temperature) from t",
      "select device, time, counters from t where temperature > 44.9",
      "select count(*) from t where upper(firmware) = 'V2.3'",
      "select hour(time), max(counters['retries']) from t group by 1"
    )
  )

  def path(table: String): String =
    s"${sys.env(if (Synthetic.contains(table)) "TABLES_DIR" else "TPCH_DIR")}/$table.parquet"

  /** A seeded number from 0 until `size`. */
  def uniform(size: Int, salt: Any): String = s"pmod(xxhash64(id, $salt), $size)"

  def skewed(size: Int, salt: Any): String = s"int(pow($size, ${uniform(100000, salt)} / 1e5))"

  private def nested(spark: SparkSession) = spark
    .range(0, 1000000, 1, 2)
    .selectExpr(
      "id",
      s"${skewed(200000, 1)} as customer",
      s"named_struct('street', concat(${uniform(300, 2)}, ' Road ', ${skewed(5000, 3)}), " +
        s"'city', concat('City ', ${skewed(2000, 4)}), 'postcode', int(10000 + ${uniform(90000, 5)})) as address",
      s"transform(sequence(0, int(${uniform(7, 6)})), n -> named_struct('item', ${skewed(200000, "n, 7")}, " +
        s"'quantity', ${skewed(10, "n, 8")}, 'price', ${uniform(20000, "n, 9")} / 100)) as lines",
      s"transform(sequence(0, int(${uniform(3, 10)})), n -> concat('tag', ${skewed(50, "n, 11")})) as tags"
    )

  private def wide(spark: SparkSession) = spark
    .range(0, 100000, 1, 2)
    .selectExpr(Seq.tabulate(200) { n =>
      Seq(
        uniform(10000, n),
        s"${uniform(100000, n)} / 100",
        s"concat('label', ${skewed(100, n)})",
        s"if(${uniform(4, -n)} = 0, null, ${skewed(1000, n)})"
      )(n % 4) + s" as c$n"
    }: _*)

  /** Uniform floats, as embeddings are, which Spark's vectors widen to doubles. */
  private def vectors(spark: SparkSession) = spark
    .range(0, 400000, 1, 2)
    .selectExpr("id", s"double(${uniform(2, 1)}) as label", s"concat('site', ${skewed(20, 2)}) as source")
    .withColumn(
      "features",
      array_to_vector(expr(s"transform(sequence(1, 64), n -> float(${uniform(1 << 30, "n")} / 5e8 - 1))"))
    )

  private def telemetry(spark: SparkSession) = spark
    .range(0, 1500000, 1, 2)
    .selectExpr(
      s"timestamp_millis(1700000000000 + id * 50 + ${uniform(50, 1)}) as time",
      s"md5(string(${uniform(4000, 2)})) as device",
      s"concat('v', ${skewed(4, 3)}, '.', ${skewed(10, 4)}) as firmware",
      s"if(${uniform(20, 5)} = 0, null, ${uniform(6000, 6)} / 100 - 15) as temperature",
      s"${uniform(50, 7)} > 0 as online",
      s"map('sent', ${skewed(100000, 8)}, 'received', ${skewed(100000, 9)}, 'retries', ${skewed(20, 10)}) as counters"
    )

  private val Synthetic: Map[String, SparkSession => DataFrame] =
    Map(("nested", nested), ("wide", wide), ("vectors", vectors), ("telemetry", telemetry))

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    for ((name, table) <- Synthetic) table(spark).write.parquet(s"${args(0)}/$name.parquet")
    spark.stop()
  }
}
