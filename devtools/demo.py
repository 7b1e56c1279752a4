"""The same job on stock Spark and on Firesteel, side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from devtools.packages import build
from devtools.spark import FIRESTEEL, TUNED_KRYO, Spark
from devtools.tables import megabytes, print_table, seconds
from devtools.toolchain import ROOT

FIGURES = [
    ("Build the cache", "build", seconds),
    ("Re-scans", "scan", seconds),
    ("Cached bytes", "bytes", megabytes),
    ("Live heap", "heap", megabytes),
    ("GC time", "gc", seconds),
]


def run_demo(spark: Spark, source: Path | None) -> None:
    arguments = [] if source is None else [_format_of(source), str(source.resolve())]
    spark = replace(spark, python="demo")
    with ThreadPoolExecutor() as background:
        installed = background.submit(spark.install)
        # With no processor named, cargo builds the library for this machine, and needs no Zig.
        build(f":{spark.line}:benchJar", processors=[], lines=[spark.line])
        installed.result()

    script = ROOT / "benches" / "python" / "dataframe_demo.py"
    job: list[str | Path] = ["--driver-class-path", spark.bench_jar, script, *arguments]
    _compare(spark, "PySpark df.cache(); stock Spark has its defaults", {}, job)
    title = "RDD at MEMORY_AND_DISK_SER; stock Spark has tuned Kryo and LZ4"
    _compare(spark, title, TUNED_KRYO, spark.scala_job("RddDemo", *arguments))


def _format_of(source: Path) -> str:
    if not source.exists():
        raise SystemExit(f"{source} does not exist")
    files = [source, *source.rglob("*")]
    suffixes = {suffix.lower() for file in files for suffix in file.suffixes}
    for name in ("parquet", "csv"):
        if f".{name}" in suffixes:
            return name
    raise SystemExit(f"{source} must be a .parquet or .csv file, or a directory of them")


def _compare(
    spark: Spark, title: str, stock_conf: Mapping[str, str], job: Sequence[str | Path]
) -> None:
    print(f"\n{title}\nStock Spark {spark.version}:", flush=True)
    stock = spark.measure(stock_conf, job)
    print("Firesteel:", flush=True)
    ours = spark.measure(FIRESTEEL, job)
    if stock["answers"] != ours["answers"]:
        raise SystemExit(f"The answers differ:\n{stock['answers']}\n{ours['answers']}")
    print(f"The answers are equal, over {ours['records']:,} records.")
    rows = [
        [label, show(stock[key]), show(ours[key]), _ratio(stock[key], ours[key])]
        for label, key, show in FIGURES
    ]
    print_table(["", "Stock Spark", "Firesteel", "Stock / Firesteel"], rows)


def _ratio(stock: float, ours: float) -> str:
    return f"{stock / ours:.1f}x" if ours else "-"
