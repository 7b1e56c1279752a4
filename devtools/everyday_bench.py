"""Everyday queries under Spark's default settings. See docs/benchmarks.md."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from statistics import geometric_mean

from devtools.ecosystem import SPARK_4
from devtools.everyday_queries import FOR_DUCKDB, NOT_WHOLLY_NATIVE, QUERIES
from devtools.query_bench import WORKLOADS, comet, on_duckdb, on_spark, tables_in
from devtools.spark import FIRESTEEL, Spark
from devtools.tables import print_table
from devtools.toolchain import cached

Times = Mapping[str, float]


def everyday(_: Spark, only: Sequence[str]) -> None:
    """On the newest Spark that Comet has a build for. `only` may hold parts of queries' names."""
    names = [name for name in QUERIES if not only or any(part in name for part in only)]
    write_workload([QUERIES[name] for name in names])
    results = on_spark({"Firesteel": FIRESTEEL, "Default": {}, "Comet": comet()})
    times = {engine: dict(zip(names, parts[0]["seconds"])) for engine, parts in results.items()}
    ours = dict(zip(names, results["Firesteel"][0]["cpu"]))
    cpu = {name: ours[name] / peer for name, peer in _duckdb_cpu(names).items()}
    rows = [
        [name, *(f"{column[name] * 1000:.0f}" for column in times.values())]
        + [f"{cpu[name]:.1f}" if name in cpu else ""]
        for name in names
    ]
    print_table(["ms", *times, "CPU time of DuckDB's"], rows)
    halves = {"Tuned on": list(QUERIES)[::2], "Held out": list(QUERIES)[1::2], "All": names}
    chosen = {half: [name for name in own if name in names] for half, own in halves.items()}
    header = ["Queries", "Default", "Comet", "Worst, against Default", "CPU time of DuckDB's"]
    print_table(header, [[half, *_ratios(own, times, cpu)] for half, own in chosen.items() if own])


def everyday_tables() -> dict[str, str]:
    def generate(directory: Path) -> None:
        SPARK_4.measure({}, SPARK_4.scala_job("EverydayTables", str(directory)))

    return tables_in(cached("everyday-tables", generate))


def write_workload(queries: Sequence[str]) -> None:
    workload = {"tables": everyday_tables(), "queries": queries, "warmUps": 1, "rounds": 3}
    WORKLOADS.write_text(json.dumps([workload]))


def _duckdb_cpu(names: Sequence[str]) -> Times:
    def translated(query: str) -> str:
        return reduce(lambda text, pair: text.replace(*pair), FOR_DUCKDB.items(), query)

    native = [n for n in names if not any(word in QUERIES[n] for word in NOT_WHOLLY_NATIVE)]
    write_workload([translated(QUERIES[name]) for name in native])
    return dict(zip(native, on_duckdb()[0]["cpu"])) if native else {}


def _ratios(names: Sequence[str], times: Mapping[str, Times], cpu: Times) -> list[str]:
    def gains(peer: str) -> list[float]:
        return [times[peer][name] / times["Firesteel"][name] for name in names]

    ratios = [*map(geometric_mean, (gains("Default"), gains("Comet"))), min(gains("Default"))]
    shares = [cpu[name] for name in names if name in cpu]
    return [
        *(f"{ratio:.2f}x" for ratio in ratios),
        f"{geometric_mean(shares):.2f}x" if shares else "",
    ]
