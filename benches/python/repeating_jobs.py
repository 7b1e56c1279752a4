"""Whole jobs that never call `cache()`.

Arguments: a job's name, the folders of TPC-H's and of the everyday tables, and one to write in.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

Actions = Iterator[object]


class Jobs:
    """Each yields the answer of one action after another."""

    def __init__(self, spark: SparkSession, out: str) -> None:
        self.spark, self.out = spark, out

    def written(self, frame: DataFrame, name: str) -> object:
        frame.write.parquet(f"{self.out}/{name}")
        return None

    def etl(self) -> Actions:
        lines, orders = self.spark.table("lineitem"), self.spark.table("orders")
        sales = lines.join(orders, F.expr("l_orderkey = o_orderkey")).selectExpr(
            "l_orderkey as id",
            "o_custkey as customer",
            "o_orderdate as day",
            "l_shipmode as mode",
            "o_orderpriority as priority",
            "l_extendedprice * (1 - l_discount) as revenue",
            "datediff(l_receiptdate, l_commitdate) as delay",
        )
        yield sales.count()
        yield sales.where("revenue <= 0 or customer is null").count()
        yield sales.agg(F.min("day"), F.max("day"), F.max("delay")).collect()
        yield self.written(sales.groupBy("day").agg(F.sum("revenue")), "daily")
        yield self.written(sales.groupBy("mode", "priority").agg(F.avg("delay")), "delays")
        yield self.written(sales.groupBy("customer").agg(F.sum("revenue")), "customers")
        yield sales.where("delay > 80").groupBy("mode").count().collect()

    def etl_held_out(self) -> Actions:
        latest = Window.partitionBy("session").orderBy(F.desc("ts"), "id")
        events = self.spark.table("events").drop("title", "tags")
        clean = events.withColumn("n", F.row_number().over(latest)).where("n = 1").drop("n")
        yield clean.count()
        yield clean.agg(F.count("price"), F.max("millis")).collect()
        yield clean.where("url not like 'http%'").count()
        yield self.written(clean.groupBy("country").agg(F.sum("price")), "countries")
        yield self.written(clean.groupBy(F.to_date("ts").alias("day")).count(), "days")
        yield self.written(clean.groupBy("device", "city").count(), "places")

    def notebook(self) -> Actions:
        lines, parts = self.spark.table("lineitem"), self.spark.table("partsupp")
        supplied = lines.join(parts, F.expr("l_partkey = ps_partkey and l_suppkey = ps_suppkey"))
        margins = supplied.selectExpr(
            "l_orderkey as id",
            "l_suppkey as supplier",
            "l_shipdate as day",
            "l_returnflag as flag",
            "l_extendedprice - ps_supplycost * l_quantity as margin",
        )
        yield margins.count()
        yield margins.groupBy("flag").agg(F.avg("margin")).collect()
        yield margins.groupBy(F.year("day")).agg(F.sum("margin")).collect()
        yield margins.orderBy("margin", "id", "supplier").limit(10).collect()
        yield margins.where("margin < 0").agg(F.countDistinct("supplier")).collect()
        yield margins.where("id = 4000001").collect()
        yield margins.groupBy(F.floor(F.col("margin") / 10000)).count().collect()

    def notebook_held_out(self) -> Actions:
        visits = self.spark.table("events").selectExpr(
            "id",
            "country",
            "price",
            "regexp_extract(url, '//([a-z0-9]+)[.]', 1) as host",
            "size(split(title, ' ')) as words",
            "initcap(split(tags, ',')[0]) as tag",
        )
        yield visits.agg(F.countDistinct("host"), F.max("words")).collect()
        yield visits.groupBy("tag").count().orderBy(F.desc("count"), "tag").limit(20).collect()
        yield visits.groupBy("words").agg(F.sum("price")).collect()
        yield visits.where("words > 5").groupBy("country").agg(F.max("host")).collect()
        yield visits.where("host like '%7'").count()
        yield visits.groupBy("country").agg(F.countDistinct("tag")).collect()

    def features(self) -> Actions:
        history = Window.partitionBy("o_custkey").orderBy("o_orderdate", "o_orderkey")
        rows = self.spark.table("orders").select(
            "o_orderstatus",
            "o_totalprice",
            F.datediff("o_orderdate", F.lag("o_orderdate").over(history)).alias("gap"),
            F.sum("o_totalprice").over(history).alias("spent"),
            F.row_number().over(history).alias("nth"),
        )
        yield rows.agg(F.count("gap"), F.count("spent")).collect()
        yield rows.agg(F.avg("gap"), F.max("spent"), F.max("nth")).collect()
        yield rows.groupBy("o_orderstatus").agg(F.avg("gap"), F.avg("spent")).collect()
        yield rows.groupBy("nth").agg(F.avg("o_totalprice")).collect()
        yield rows.where("gap > 1000").count()
        yield rows.agg(F.expr("percentile(gap, 0.5)")).collect()

    def features_held_out(self) -> Actions:
        events = self.spark.table("events")
        rows = events.groupBy("session").agg(
            F.count("*").alias("events"),
            F.sum("price").alias("spent"),
            F.max("millis").alias("slowest"),
            F.min("country").alias("country"),
        )
        yield rows.count()
        yield rows.agg(F.max("events"), F.max("slowest")).collect()
        yield rows.groupBy("country").agg(F.sum("spent")).collect()
        yield rows.groupBy("events").count().collect()
        yield rows.where("spent is null").count()
        yield rows.orderBy(F.desc("spent"), "session").limit(10).collect()

    def dashboard(self) -> Actions:
        source = "lineitem join orders on l_orderkey = o_orderkey"
        panels = [
            f"select o_orderpriority, sum(l_quantity) from {source} group by 1",
            f"select year(o_orderdate), sum(l_extendedprice) from {source} group by 1",
        ]
        for text in panels * 4:
            yield self.spark.sql(text).collect()

    def filtered(self) -> Actions:
        source = (
            "orders join customer on o_custkey = c_custkey join lineitem on l_orderkey = o_orderkey"
        )
        for segment in ["BUILDING", "MACHINERY", "HOUSEHOLD", "AUTOMOBILE"] * 2:
            yield self.spark.sql(
                f"select c_nationkey, sum(l_extendedprice) from {source} "
                f"where c_mktsegment = '{segment}' group by 1"
            ).collect()

    def dashboard_held_out(self) -> Actions:
        source = "lineitem join part on l_partkey = p_partkey where l_shipdate >= '1994-01-01'"
        panels = [
            f"select p_brand, sum(l_extendedprice) from {source} group by 1",
            f"select l_shipmode, p_mfgr, count(*) from {source} group by 1, 2",
            f"select year(l_shipdate), max(p_size) from {source} group by 1",
            f"select p_container, sum(l_quantity) from {source} group by 1",
        ]
        for text in panels * 2:
            yield self.spark.sql(text).collect()


def timed(job: Callable[[], Actions]) -> dict[str, object]:
    seconds, answers, start = [], [], time.perf_counter()
    for answer in job():
        seconds.append(time.perf_counter() - start)
        answers.append(str(sorted(map(str, answer)) if isinstance(answer, list) else answer))
        start = time.perf_counter()
    return {"seconds": seconds, "answers": answers}


def main(name: str, tpch: str, everyday: str, out: str) -> None:
    spark = SparkSession.builder.getOrCreate()
    for file in [*Path(tpch).glob("*.parquet"), Path(everyday, "events.parquet")]:
        spark.read.parquet(str(file)).createTempView(file.stem)
    # So that the first action is not charged for starting Spark's code.
    spark.sql(
        "select count(*), max(c_name) from customer join orders on c_custkey = o_custkey"
    ).collect()
    figures = timed(getattr(Jobs(spark, out), name))
    written = [spark.read.parquet(str(folder)) for folder in sorted(Path(out).iterdir())]
    figures["written"] = [
        str(frame.selectExpr("bit_xor(xxhash64(*))").first()) for frame in written
    ]
    print(json.dumps(figures), flush=True)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
