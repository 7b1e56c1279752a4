"""Queries a DataFrame.

Arguments: a mode; a directory to work in; and for a user's own table, its format, its path and
options. The modes `cache` and `join` cache the table or a join of it. `files` and `repeat` query
the same with no cache.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType, NumericType, StringType

import firesteel

CLICK_COLUMNS = [
    "timestamp_millis(1700000000000 + id * 100 + pmod(hash(id), 100)) as time",
    "int(pow(2e6, rand(1))) as user",
    "md5(string(id div 50000 * 5000 + pmod(hash(id), 5000))) as session",
    "elt(int(pow(6, rand(2))), 'view', 'scroll', 'click', 'search', 'purchase') as event",
    "concat('https://shop.example/section-', item % 40, '/item?id=', item) as url",
    "elt(int(pow(9, rand(3))), 'US', 'DE', 'GB', 'IN', 'BR', 'FR', 'JP', 'CA') as country",
    "item",
    "(pmod(hash(item), 19900) + 99) / 100 as price",
]
ANY_QUERIES = {
    "rows": "select count(*) from t",
    "checksum of every column": "select bit_xor(xxhash64(*)) from t",
}
CLICK_QUERIES = {
    "events by type": "select event, count(*) from t group by 1",
    "revenue": "select sum(round(price * 100)) from t where event = 'purchase'",
    "visits to one section": "select count(*) from t where url like '%/section-7/%'",
    "one hour by country": "select country, count(*) from t "
    "where time between timestamp_seconds(1700100000) and timestamp_seconds(1700103600) group by 1",
    **ANY_QUERIES,
}
JOIN_QUERIES = {
    "revenue by brand": "select brand, sum(round(price * 100)) from t group by 1",
    "events by shelf": "select shelf, event, count(*) from t group by 1, 2",
    "countries of one brand": "select country, count(*) from t where brand = 'brand 7' group by 1",
    "dearest by hour": "select hour(time), max(price) from t where shelf < 3 group by 1",
    "rows": "select count(*) from t",
}


def queries_for(frame: DataFrame) -> dict[str, str]:
    """Usual questions about a table of which only the types are known."""

    def columns(kind: type[DataType]) -> list[str]:
        names = [field.name for field in frame.schema if isinstance(field.dataType, kind)]
        return ["`" + name.replace("`", "``") + "`" for name in names]

    numbers, labels = columns(NumericType), columns(StringType)
    queries = {}
    if ranges := [f"count({name}), min({name}), max({name})" for name in numbers + labels]:
        queries["range of each column"] = f"select {', '.join(ranges[:20])} from t"
    for number in numbers[-1:]:
        half = f"(select max({number}) / 2 from t)"
        queries["rows under a filter"] = f"select count(*) from t where {number} > {half}"
        queries["ten largest numbers"] = f"select {number} from t order by 1 desc limit 10"
    for label in labels[:1]:
        groups = f"select {label}, count(*) from t group by 1"
        queries["ten commonest values"] = f"{groups} order by 2 desc, 1 limit 10"
    return {**queries, **ANY_QUERIES}


def step(name: str, work: Callable[[], object]) -> tuple[float, str]:
    start = time.perf_counter()
    answer = work()
    elapsed = time.perf_counter() - start
    print(f"  {name:32} {elapsed:6.2f} s", flush=True)
    return elapsed, str(answer)


def ask(spark: SparkSession, queries: dict[str, str]) -> dict[str, object]:
    def answer(name: str) -> tuple[float, str]:
        return step(name, lambda: sorted(map(str, spark.sql(queries[name]).collect())))

    times, answers = zip(*map(answer, queries))
    return {"answers": answers, "scan": sum(times)}


def with_cache(spark: SparkSession, frame: DataFrame, queries: dict[str, str]) -> dict[str, object]:
    measure = spark._jvm.dev.firesteel.bench.Measure
    gc_before = measure.gcSeconds()
    build, records = step("building the cache", frame.cache().count)
    return {
        **ask(spark, queries),
        "records": int(records),
        "build": build,
        "gc": measure.gcSeconds() - gc_before,
        "bytes": measure.cachedBytes(spark.sparkContext._jsc.sc()),
        "heap": measure.liveHeap(),
    }


def with_no_cache(spark: SparkSession, queries: dict[str, str]) -> dict[str, object]:
    figures = ask(spark, queries)
    is_on = spark.conf.get("spark.firesteel.files.dir", "")
    sources = firesteel.report(spark).to_dict()["files"] if is_on else []
    return {**figures, "hits": sum(source["hits"] for source in sources)}


def click_log(spark: SparkSession, path: Path, rows: int) -> DataFrame:
    """Written once, in the format that its suffix names."""
    items = spark.range(0, rows, 1, 4).selectExpr("id", "int(pow(2e5, rand(0))) as item")
    clicks, file_format = items.selectExpr(*CLICK_COLUMNS), path.suffix[1:]
    if not path.exists():
        step("writing the click log", lambda: clicks.write.save(str(path), file_format))
    return spark.read.load(str(path), file_format, clicks.schema)


def first_clicks(clicks: DataFrame) -> DataFrame:
    """Of each user on each item."""
    rank = "row_number() over (partition by user, item order by time) as nth"
    return clicks.selectExpr("*", rank).where("nth = 1").drop("nth")


def with_catalog(spark: SparkSession, clicks: DataFrame) -> DataFrame:
    """The catalog is too large to broadcast, so the join has Spark's 200 partitions."""
    columns = ["int(id) as item", "concat('brand ', id % 300) as brand", "id % 12 as shelf"]
    return clicks.join(spark.range(1500000).selectExpr(*columns), "item")


def main(mode: str, work: str, *source: str) -> None:
    spark = SparkSession.builder.config("spark.sql.legacy.allowHashOnMapType", "true").getOrCreate()
    if mode not in ("join", "repeat"):
        spark.conf.set("spark.sql.shuffle.partitions", "2")
    if source:
        file_format, path, *options = source
        frame = spark.read.load(path, file_format, **dict(pair.split("=", 1) for pair in options))
        queries = queries_for(frame)
    elif mode in ("join", "repeat"):
        clicks = click_log(spark, Path(work, "clicks.parquet"), 4000000)
        clicks = (first_clicks(clicks) if mode == "repeat" else clicks).drop("session", "url")
        frame, queries = with_catalog(spark, clicks), JOIN_QUERIES
    else:
        name, rows = ("clicks.parquet", 4000000) if mode == "cache" else ("clicks.csv", 1000000)
        frame, queries = click_log(spark, Path(work, name), rows), CLICK_QUERIES
    frame.createTempView("t")
    is_cached = mode in ("cache", "join")
    figures = with_cache(spark, frame, queries) if is_cached else with_no_cache(spark, queries)
    print(json.dumps(figures), flush=True)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
