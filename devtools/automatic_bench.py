"""Whole jobs with no `cache()`, against stock Spark. See docs/benchmarks.md."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from devtools.everyday_bench import everyday_tables
from devtools.query_bench import WORKLOADS, on_spark, spark_queries, tables_in
from devtools.spark import FIRESTEEL, QUIET, Spark
from devtools.tables import print_table, seconds
from devtools.toolchain import BUILD, ROOT, tpch

AUTOMATIC = {**FIRESTEEL, "spark.firesteel.auto": "true"}
KINDS = ["etl", "notebook", "features", "dashboard"]
JOBS = [*KINDS, "filtered", *(f"{kind}_held_out" for kind in KINDS)]


def automatic(spark: Spark, only: Sequence[str]) -> None:
    """Under Spark's default settings. `only` may name jobs, and `tpch`."""
    names = [name for name in JOBS if name in only or not only]
    if names:
        _compare_jobs(spark, names)
    if "tpch" in only or not only:
        _compare_tpch()


def _compare_jobs(spark: Spark, names: Sequence[str]) -> None:
    rows, ratios = [], []
    for name in names:
        ours, stock = (_run(spark, name, conf) for conf in (AUTOMATIC, {}))
        if any(ours[key] != stock[key] for key in ("answers", "written")):
            raise SystemExit(f"The answers of {name} differ")
        own, peer = ours["seconds"], stock["seconds"]
        # A job that ended after its second action would have kept a result for nothing.
        ratios.append(
            [sum(peer[part]) / sum(own[part]) for part in (slice(None), slice(2, None), slice(2))]
        )
        rows.append([name, str(len(own)), seconds(sum(own)), seconds(sum(peer))])
        print(name, *(f"{mine:.2f}/{other:.2f}" for mine, other in zip(own, peer)), flush=True)
    rows.append(["geometric mean", "", "", ""])
    ratios.append([geometric_mean(column) for column in zip(*ratios)])
    header = [
        "Job",
        "Actions",
        "Firesteel",
        "Stock",
        "Whole job",
        "From the third",
        "The first two",
    ]
    print_table(
        header, [row + [f"{ratio:.2f}x" for ratio in own] for row, own in zip(rows, ratios)]
    )


def _run(spark: Spark, name: str, conf: Mapping[str, str]) -> dict[str, Any]:
    script = ROOT / "benches" / "python" / "repeating_jobs.py"
    folders = [tpch("1", "parquet"), Path(everyday_tables()["events"]).parent]
    with tempfile.TemporaryDirectory(dir=BUILD) as out:
        return spark.measure({**QUIET, **conf}, [script, name, *folders, out])


def _compare_tpch() -> None:
    """Each query once, so that nothing repeats."""
    texts, tables = list(spark_queries("tpch").values()), tables_in(tpch("1", "parquet"))
    workload = {"tables": tables, "uncached": True, "queries": texts, "warmUps": 0, "rounds": 1}
    WORKLOADS.write_text(json.dumps([workload]))
    engines = [("Firesteel", AUTOMATIC), ("Stock", {})]
    # They take turns to go first, since the first application after a pause is slower.
    runs = [on_spark(dict(turn)) for turn in (engines, engines[::-1]) * 2]
    totals = [[sum(run[name][0]["seconds"]) for run in runs] for name, _ in engines]
    print(*(f"{mine:.1f}/{other:.1f}" for mine, other in zip(*totals)), flush=True)
    ours, stock = (median(own) for own in totals)
    row = ["TPC-H, once", seconds(ours), seconds(stock), f"{stock / ours:.2f}x"]
    print_table(["Job", "Firesteel", "Stock", "Whole job"], [row])
