"""The same job on stock Spark and on Firesteel, side by side."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from devtools.packages import build
from devtools.spark import FIRESTEEL, TUNED_KRYO, Spark
from devtools.tables import megabytes, print_table, seconds
from devtools.toolchain import BUILD, ROOT, python_tool

FIGURES = [
    ("Build the cache", "build", seconds),
    ("Re-scans", "scan", seconds),
    ("Cached bytes", "bytes", megabytes),
    ("Live heap", "heap", megabytes),
    ("GC time", "gc", seconds),
]


def run_demo(spark: Spark, source: Path | None) -> None:
    spark = replace(spark, python="demo")
    BUILD.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD) as work:
        arguments = [] if source is None else _arguments_for(source.resolve(), Path(work, "input"))
        with ThreadPoolExecutor() as background:
            installed = background.submit(spark.install)
            # With no processor named, cargo builds the library for this machine, and needs no Zig.
            build(f":{spark.line}:benchJar", processors=[], lines=[spark.line])
            installed.result()

        script = ROOT / "benches" / "python" / "dataframe_demo.py"
        job: list[str | Path] = ["--driver-class-path", spark.bench_jar, "--py-files", spark.jar]
        title = "PySpark df.cache(); stock Spark has its defaults"
        _compare(spark, title, {}, [*job, script, "cache", work, *arguments])
        if source is None:
            title = "A cached join; both have Spark's default settings"
            _compare(spark, title, {}, [*job, script, "join", work])
            _compare_automatic(spark, [*job, script, "repeat", work])
        title = "RDD at MEMORY_AND_DISK_SER; stock Spark has tuned Kryo and LZ4"
        _compare(spark, title, TUNED_KRYO, spark.scala_job("RddDemo", *arguments))
        _compare_files(spark, Path(work, "cache"), [*job, script, "files", work, *arguments])


def _arguments_for(source: Path, copies: Path) -> list[str]:
    """A format, a path, and the reader's options."""
    if not source.exists():
        raise SystemExit(f"{source} does not exist")
    inside = [file for file in sorted(source.rglob("*")) if file.name[0] not in "._"]
    files = [file for file in (source, *inside) if file.is_file()]

    def named(*suffixes: str) -> list[Path]:
        return [file for file in files if {*map(str.lower, file.suffixes)} & {*suffixes}]

    if named(".parquet"):
        return ["parquet", str(source)]
    if not (texts := named(".csv", ".tsv", ".txt")):
        raise SystemExit(f"{source} must be a .parquet or .csv file, or a directory of them")
    copies.mkdir()
    command = [str(python_tool("python", "demo")), "-m", "devtools.plain_csv"]
    command += map(str, [copies, *texts])
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(result.stderr.strip())
    *found, options = result.stdout.splitlines()
    print(*found, sep="\n", flush=True)
    return ["csv", str(copies), *(f"{key}={value}" for key, value in json.loads(options).items())]


def _compare_automatic(spark: Spark, job: Sequence[str | Path]) -> None:
    print("\nA ranked and joined table, with no cache() call\nStock Spark:", flush=True)
    stock = spark.measure({}, job)
    print("Firesteel, with spark.firesteel.auto=true:", flush=True)
    ours = spark.measure({**FIRESTEEL, "spark.firesteel.auto": "true"}, job)
    if stock["answers"] != ours["answers"]:
        raise SystemExit(f"The answers differ:\n{stock['answers']}\n{ours['answers']}")
    print("The answers are equal.")
    row = [
        "All queries",
        seconds(stock["scan"]),
        seconds(ours["scan"]),
        _ratio(stock["scan"], ours["scan"]),
    ]
    print_table(["", "Stock Spark", "Firesteel", "Stock / Firesteel"], [row])


def _compare_files(spark: Spark, folder: Path, job: Sequence[str | Path]) -> None:
    print("\nThe same queries with no cache() call, each time in a new application", flush=True)
    keeping = {**FIRESTEEL, "spark.firesteel.files.dir": str(folder)}
    runs = {}
    for name, conf in [
        ("Stock Spark", {}),
        ("Firesteel, first application", keeping),
        ("Firesteel, second application", keeping),
    ]:
        print(f"{name}:", flush=True)
        runs[name] = spark.measure(conf, job)
    stock = runs["Stock Spark"]
    if any(run["answers"] != stock["answers"] for run in runs.values()):
        raise SystemExit(f"The answers differ:\n{runs}")
    print("The answers are equal.")
    rows = [
        [name, seconds(run["scan"]), str(run["hits"]), _ratio(stock["scan"], run["scan"])]
        for name, run in runs.items()
    ]
    print_table(["", "Queries", "Splits from the file cache", "Stock / this"], rows)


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
