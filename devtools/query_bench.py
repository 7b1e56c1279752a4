"""Queries on cached tables, against Spark's caches, Comet and DuckDB. See docs/benchmarks.md."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from zipfile import ZipFile

from devtools.ecosystem import LIBRARIES, SPARK_4
from devtools.packages import build
from devtools.query_kinds import AGGREGATES, COLUMNS, KINDS
from devtools.spark import FIRESTEEL, QUIET, Spark, off_heap
from devtools.tables import print_table
from devtools.toolchain import BUILD, ROOT, cached, python_tool, tpch

WORKLOADS = BUILD / "workloads.json"
TWO_PARTITIONS = {"spark.sql.shuffle.partitions": "2"}
Figures = dict[str, Any]


def queries(_: Spark, only: Sequence[str]) -> None:
    """On the newest Spark that Comet has a build for. `only` may name tables, and `tpch`."""
    tables = [name for name in COLUMNS if name in only or not only]
    if tables:
        _compare_kinds(tables)
    if "tpch" in only or not only:
        _compare_tpch()


def path_of(table: str) -> Path:
    def generate(directory: Path) -> None:
        SPARK_4.measure({}, SPARK_4.scala_job("QueryTables", str(directory)))

    directory = tpch("1", "parquet") if table == "lineitem" else cached("query-tables", generate)
    return directory / f"{table}.parquet"


def tables_in(directory: Path) -> dict[str, str]:
    return {file.stem: str(file) for file in directory.glob("*.parquet")}


def spark_queries(benchmark: str) -> dict[str, str]:
    """By name and in order, from Spark's own tests."""
    build("stageUpstream")
    with ZipFile(next(SPARK_4.staged("upstream").glob("spark-sql_*-tests.jar"))) as jar:
        files = [Path(name) for name in jar.namelist() if name.startswith(f"{benchmark}/q")]
        files.sort(key=lambda file: (int(file.stem.strip("qab")), file.stem))
        return {file.stem: jar.read(str(file)).decode() for file in files}


def write_workloads(tables: Sequence[str]) -> None:
    workloads = [
        {
            "tables": {"t": str(path_of(table))},
            "queries": [text.format(**COLUMNS[table]) for text in KINDS.values()],
            "warmUps": 2,
            "rounds": 3,
        }
        for table in tables
    ]
    WORKLOADS.write_text(json.dumps(workloads))


def on_spark(
    engines: Mapping[str, Mapping[str, str]], settings: Mapping[str, str] | None = None
) -> dict[str, list[Figures]]:
    """Runs the workloads written last. All engines must give the same answers."""
    job = SPARK_4.scala_job("QueryBench", str(WORKLOADS))
    shared = {**QUIET, "spark.driver.memory": "6g", **(settings or {})}
    results = {
        name: SPARK_4.measure({**shared, **conf}, job)["workloads"]
        for name, conf in engines.items()
    }
    for workload in zip(*results.values()):
        answers = enumerate(zip(*(figures["answers"] for figures in workload)), 1)
        if wrong := [place for place, given in answers if len(set(given)) > 1]:
            raise SystemExit(f"The answers differ for the queries at these places: {wrong}")
    return results


def on_duckdb() -> list[Figures]:
    script = ROOT / "benches" / "python" / "duckdb_queries.py"
    output = subprocess.check_output([python_tool("python", "bench"), script, WORKLOADS])
    workloads: list[Figures] = json.loads(output)["workloads"]
    return workloads


def comet() -> dict[str, str]:
    """The settings for Comet with its own cache."""
    library = next(library for library in LIBRARIES if library.name == "comet")
    return {
        **library.conf,
        **off_heap("4g"),
        "spark.driver.extraClassPath": str(library.jars(SPARK_4)[0]),
        "spark.comet.exec.inMemoryCache.enabled": "true",
    }


def _compare_kinds(tables: Sequence[str]) -> None:
    write_workloads(tables)
    uncompressed = {"spark.sql.inMemoryColumnarStorage.compressed": "false"}
    engines = {
        "Firesteel": FIRESTEEL,
        "Default": {},
        "Uncompressed": uncompressed,
        "Comet": comet(),
    }
    results = {**on_spark(engines, TWO_PARTITIONS), "DuckDB": on_duckdb()}
    summaries = [
        _print_kinds(table, {name: parts[place] for name, parts in results.items()})
        for place, table in enumerate(tables)
    ]
    header = ["Table", "Default", "Comet", "Worst, against the quickest", "CPU time of DuckDB's"]
    print_table(header, summaries)


def _print_kinds(table: str, engines: Mapping[str, Figures]) -> list[str]:
    """Returns the table's ratios."""
    times = {name: figures["seconds"] for name, figures in engines.items()}
    ours = times["Firesteel"]
    cpu = [own / peer for own, peer in zip(engines["Firesteel"]["cpu"], engines["DuckDB"]["cpu"])]
    rows = [
        [kind, *(f"{column[place] * 1000:.0f}" for column in times.values()), f"{cpu[place]:.1f}"]
        for place, kind in enumerate(KINDS)
    ]
    means = {name: geometric_mean(column) for name, column in times.items()}
    rows.append(["geometric mean", *(f"{mean * 1000:.0f}" for mean in means.values()), ""])
    print_table([f"{table}, ms", *times, "CPU time of DuckDB's"], rows)
    quickest = map(min, times["Default"], times["Uncompressed"], times["Comet"])
    ratios = [means[peer] / means["Firesteel"] for peer in ("Default", "Comet")]
    ratios.append(min(peer / own for peer, own in zip(quickest, ours)))
    ratios.append(geometric_mean(share for share, kind in zip(cpu, KINDS) if kind in AGGREGATES))
    return [table, *(f"{ratio:.2f}x" for ratio in ratios)]


def _compare_tpch() -> None:
    texts, tables = list(spark_queries("tpch").values()), tables_in(tpch("1", "parquet"))
    workload = {"tables": tables, "queries": texts, "warmUps": 1, "rounds": 3}
    WORKLOADS.write_text(json.dumps([workload]))
    ours, stock = (
        parts[0]["seconds"]
        for parts in on_spark({"Firesteel": FIRESTEEL, "Default": {}}, TWO_PARTITIONS).values()
    )
    gains = [peer / own for peer, own in zip(stock, ours)]
    rows = [
        [f"Q{place + 1}", f"{ours[place] * 1000:.0f}", f"{stock[place] * 1000:.0f}", f"{gain:.2f}x"]
        for place, gain in enumerate(gains)
    ]
    rows.append(["geometric mean", "", "", f"{geometric_mean(gains):.2f}x"])
    print_table(["TPC-H, ms", "Firesteel", "Default", "Faster by"], rows)
