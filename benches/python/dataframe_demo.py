"""Caches a DataFrame once, then queries it. Optional arguments: a format and a path."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType, NumericType, StringType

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


def run(spark: SparkSession, frame: DataFrame, queries: dict[str, str]) -> None:
    measure = spark._jvm.dev.firesteel.bench.Measure
    frame.createTempView("t")
    gc_before = measure.gcSeconds()
    build, records = step("building the cache", frame.cache().count)

    def ask(name: str) -> tuple[float, str]:
        return step(name, lambda: sorted(map(str, spark.sql(queries[name]).collect())))

    times, answers = zip(*map(ask, queries))
    figures = {
        "records": int(records),
        "answers": answers,
        "build": build,
        "scan": sum(times),
        "gc": measure.gcSeconds() - gc_before,
        "bytes": measure.cachedBytes(spark.sparkContext._jsc.sc()),
        "heap": measure.liveHeap(),
    }
    print(json.dumps(figures), flush=True)


def main(arguments: list[str]) -> None:
    spark = (
        SparkSession.builder.config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.legacy.allowHashOnMapType", "true")
        .getOrCreate()
    )
    if arguments:
        file_format, path = arguments
        frame = spark.read.load(path, file_format, header=True, inferSchema=True)
        run(spark, frame, queries_for(frame))
    else:
        with tempfile.TemporaryDirectory() as directory:
            items = spark.range(0, 4000000, 1, 4).selectExpr("id", "int(pow(2e5, rand(0))) as item")
            clicks = items.selectExpr(*CLICK_COLUMNS)
            step("writing the click log", lambda: clicks.write.parquet(directory, "overwrite"))
            run(spark, spark.read.parquet(directory), CLICK_QUERIES)
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1:])
