"""Runs the workloads of QueryBench.scala on DuckDB's own tables. Argument: the JSON file."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import duckdb


def measure(workload: dict[str, Any]) -> dict[str, list[float]]:
    database = duckdb.connect(config={"threads": 2})
    for name, path in workload["tables"].items():
        files = f"{path}/*.parquet" if Path(path).is_dir() else path
        database.execute(f"create table {name} as from read_parquet(?)", [files])

    def run(query: str) -> tuple[float, float]:
        start, cpu = time.perf_counter(), time.process_time()
        database.execute(query.replace("xxhash64(*)", "hash(*columns(*))")).fetchall()
        return time.perf_counter() - start, time.process_time() - cpu

    passes = range(workload["warmUps"] + workload["rounds"])
    rounds = [[run(query) for query in workload["queries"]] for _ in passes][workload["warmUps"] :]
    seconds, cpu = zip(*([median(figures) for figures in zip(*same)] for same in zip(*rounds)))
    return {"seconds": list(seconds), "cpu": list(cpu)}


if __name__ == "__main__":
    print(json.dumps({"workloads": [*map(measure, json.loads(Path(sys.argv[1]).read_text()))]}))
