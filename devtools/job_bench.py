"""Whole applications, from a new JVM. The method is in docs/benchmarks.md."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import median

from devtools.serializer_bench import tpch_env
from devtools.spark import FIRESTEEL, PLAIN_KRYO, QUIET, TUNED_KRYO, Spark, off_heap
from devtools.tables import megabytes, print_table, seconds
from devtools.toolchain import ROOT


def kmeans(spark: Spark, _: Sequence[str]) -> None:
    levels = ["MEMORY_ONLY", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "OFF_HEAP"]
    engines = [
        ("Firesteel", FIRESTEEL, "OFF_HEAP"),
        ("Tuned Kryo, LZ4", TUNED_KRYO, "OFF_HEAP"),
        *(("Tuned Kryo", PLAIN_KRYO, level) for level in levels),
    ]
    memory = {"spark.driver.memory": "1g", **off_heap("1g"), **QUIET}
    runs = [
        spark.measure({**memory, **conf}, spark.scala_job("KMeansBench", level), tpch_env())
        for _, conf, level in engines
    ]
    if any(run["answers"] != runs[0]["answers"] for run in runs):
        raise SystemExit(f"The answers differ: {runs}")
    rows = [
        [
            f"{name}, {level}",
            seconds(run["seconds"]),
            f"{run['gc'] / run['seconds']:.1%}",
            f"{run['seconds'] / runs[0]['seconds']:.2f}x",
        ]
        for (name, _, level), run in zip(engines, runs)
    ]
    print_table(["k-means", "Time", "In GC", "Firesteel is faster by"], rows)


def overhead(spark: Spark, only: Sequence[str]) -> None:
    engines = {"Firesteel": FIRESTEEL, "Tuned Kryo": PLAIN_KRYO}
    for part in only or ("start", "blocks"):
        job = spark.scala_job("OverheadBench", part)
        rounds = [
            [spark.measure({**QUIET, **conf}, job, tpch_env()) for conf in engines.values()]
            for _ in range(5 if part == "start" else 1)
        ]
        rows = [
            [label, *(show(median(run[key] for run in runs)) for runs in zip(*rounds))]
            for label, key, show in FIGURES[part]
        ]
        print_table(["", *engines], rows)


FIGURES: dict[str, list[tuple[str, str, Callable[[float], str]]]] = {
    "start": [
        ("New `SparkContext`", "context", seconds),
        ("First, empty job", "first", seconds),
        ("RDD `groupBy`, nothing cached", "rdd", seconds),
        ("SQL `distinct`, nothing cached", "sql", seconds),
    ],
    "blocks": [
        ("Heap with two blocks cached", "idle", megabytes),
        ("Threads", "threads", str),
        ("Heap bytes for each block", "heap", str),
        ("Pool bytes for a block of one record", "pool", str),
    ],
}


def loop(spark: Spark, _: Sequence[str]) -> None:
    """Fifty rounds of PageRank, under Spark's default settings."""
    job = ROOT / "benches" / "python" / "page_rank.py"
    figures = spark.measure(
        {**QUIET, **FIRESTEEL}, ["--py-files", spark.jar, job, "50", "100000", "0"]
    )
    rounds = [5, 10, 20, 30, 40, 50]
    times = [seconds(figures["seconds"][number - 1]) for number in rounds]
    print_table(["Round", *map(str, rounds)], [["PageRank", *times]])
