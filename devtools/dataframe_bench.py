"""The DataFrame cache against its peers. The method is in docs/benchmarks.md."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from devtools.spark import FIRESTEEL, QUIET, Spark
from devtools.tables import megabytes, print_table, seconds
from devtools.toolchain import ROOT, cached, tpch

TABLES = ["lineitem", "orders", "nested", "wide", "vectors"]
HELD_OUT = ["partsupp", "telemetry"]
ARROW = {
    "spark.sql.cache.serializer": (
        "org.apache.spark.sql.execution.columnar.ArrowCachedBatchSerializer"
    )
}
CACHES = {
    "Firesteel": FIRESTEEL,
    "Default": {},
    "Default, uncompressed": {"spark.sql.inMemoryColumnarStorage.compressed": "false"},
    "Arrow": ARROW,
    "Arrow, zstd": {**ARROW, "spark.sql.execution.arrow.compression.codec": "zstd"},
}

Figures = dict[str, Any]


def tables_env(spark: Spark) -> dict[str, str]:
    def generate(directory: Path) -> None:
        spark.measure({}, spark.scala_job("DataFrameTables", str(directory)))

    return {
        "TPCH_DIR": str(tpch("0.5", "parquet")),
        "TABLES_DIR": str(cached("tables-2", generate)),
    }


def arrow(spark: Spark, _: Sequence[str]) -> None:
    script = ROOT / "benches" / "python" / "into_python.py"
    job: list[str | Path] = ["--py-files", spark.jar, script]
    job += [tpch("1", "parquet") / "lineitem.parquet", "2000000"]
    conf = {**QUIET, "spark.sql.execution.arrow.pyspark.enabled": "true"}
    stock, ours = (spark.measure({**conf, **engine}, job) for engine in ({}, FIRESTEEL))
    rows = [
        [name, seconds(stock[name]), seconds(own), f"{stock[name] / own:.2f}x"]
        for name, own in ours.items()
    ]
    print_table(["Call", "Spark's cache", "Firesteel", "Faster by"], rows)


def frames(spark: Spark, only: Sequence[str]) -> None:
    env, tables = tables_env(spark), only or TABLES + HELD_OUT
    results = {
        "Parquet": spark.measure({}, spark.scala_job("DataFrameBench", "NONE", *tables), env)
    }
    for name, conf in CACHES.items():
        if "Arrow" not in name or spark.version >= "4.3":
            job = spark.scala_job("DataFrameBench", "MEMORY_AND_DISK", *tables)
            results[name] = spark.measure(conf, job, env)
    for table in tables:
        _print_engines(table, {name: result[table] for name, result in results.items()})
    for group in (TABLES, HELD_OUT):
        ours = {table: results["Firesteel"][table] for table in group if table in tables}
        _print_ratios(ours, results["Default"])
    if not only:
        _print_pruning(spark)


def _print_engines(table: str, engines: dict[str, Figures]) -> None:
    if len({str(figures["answers"]) for figures in engines.values()}) > 1:
        raise SystemExit(f"The answers differ on {table}: {engines}")
    rows = [
        [
            name,
            seconds(figures["build"]) if "build" in figures else "",
            megabytes(figures["bytes"]),
            *(f"{time * 1000:.0f} ms" for time in figures["queries"]),
        ]
        for name, figures in engines.items()
    ]
    queries = ["One column", "Selective filter", "String filter", "Group by", "All columns"]
    print_table([table, "Build", "Size", *queries], rows)


def _print_ratios(ours: dict[str, Figures], stock: dict[str, Figures]) -> None:
    gains, rows = [], []
    for table, figures in ours.items():
        queries = [peer / own for peer, own in zip(stock[table]["queries"], figures["queries"])]
        gain = [stock[table][key] / figures[key] for key in ("build", "bytes")]
        gains.append([*gain, geometric_mean(queries)])
        ratios = [f"{ratio:.2f}x" for ratio in (*gains[-1], min(queries))]
        heap = [f"{figures[key] / figures['bytes']:.2%}" for key in ("heap", "heap with plan")]
        rows.append([table, *ratios, *heap])
    means = [f"{geometric_mean(of):.2f}x" for of in zip(*gains)]
    rows.append(["geometric mean", *means, "", "", ""])
    heads = ["Table", "Build", "Size", "Queries", "Worst query", "Heap held", "With the plan"]
    print_table(heads, rows)


def _print_pruning(spark: Spark) -> None:
    rows = []
    for name in ("Firesteel", "Default"):
        result = spark.measure(CACHES[name], spark.scala_job("PruningBench"))
        rows += [
            [f"{name}, {level}", *(f"{time * 1000:.0f} ms" for time in times)]
            for level, times in result.items()
        ]
    print_table(["50 columns", "No column", "One column", "All columns"], rows)
