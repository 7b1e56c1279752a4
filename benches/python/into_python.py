"""Times a cached table's way into Python. Arguments: lineitem, and the last order to take."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from statistics import median
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

import firesteel  # noqa: F401


def lengths(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        yield pa.record_batch([[batch.num_rows]], ["rows"])


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(path: str, last_key: str) -> None:
    spark = SparkSession.builder.getOrCreate()
    table = spark.read.parquet(path).where(f"l_orderkey <= {last_key}").repartition(4).cache()
    prices = [f"double(l_{name})" for name in ("quantity", "extendedprice", "discount", "tax")]
    numbers = table.selectExpr(*table.columns[:4], *prices).cache()
    figures = {}
    for name, data in (("all columns", table), ("eight numbers", numbers)):
        calls = {
            "toArrow": data.toArrow,
            "toPandas": data.toPandas,
            "mapInArrow": data.mapInArrow(lengths, "rows long").collect,
        }
        for call, work in calls.items():
            figures[f"{call}, {name}"] = median([timed(work) for _ in range(5)][2:])
    print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
