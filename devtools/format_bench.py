"""Iceberg and Delta tables in the file cache, and a notebook. See docs/benchmarks.md."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean

from devtools import s3
from devtools.ecosystem import FORMATS
from devtools.file_bench import lineitem_text
from devtools.query_bench import WORKLOADS, path_of
from devtools.query_kinds import COLUMNS, KINDS
from devtools.spark import FIRESTEEL, NEWEST, OLDEST, QUIET, Spark
from devtools.tables import print_table, seconds
from devtools.toolchain import BUILD, ROOT

SCRIPTS = ROOT / "benches" / "python"
DELAY_MS = 20
# The format, the table, and whether it is on S3. Nothing was tuned on `payments`.
TABLES = {
    f"{name}{suffix}": (name, table, suffix == "-s3")
    for suffix, table in [("", "lineitem"), ("-s3", "lineitem"), ("-held-out", "payments")]
    for name in FORMATS
}
# Each of the others is much like one of these.
QUERIES = [list(KINDS.values())[place] for place in (1, 4, 2, 3, 5, 6, 9, 10)]
PROPERTIES = {
    "iceberg": "'format-version' = 3, 'write.delete.mode' = 'merge-on-read'",
    "delta": "'delta.enableDeletionVectors' = true",
}


def formats(_: Spark, only: Sequence[str]) -> None:
    """Under Spark's default settings. `only` may name the rows of the table."""
    rows = []
    for name in only or TABLES:
        with tempfile.TemporaryDirectory(dir=BUILD) as work:
            rows.append([name, *_compare(*TABLES[name], Path(work))])
        print(*rows[-1], flush=True)
    header = ["Table", "Stock", "Warm", "Faster by", "Worst", "A scan that fills", "One not kept"]
    print_table([*header, "After an append"], rows)


def _compare(name: str, source: str, is_remote: bool, work: Path) -> list[str]:
    library, columns = FORMATS[name], COLUMNS[source]
    # The benchmark has no S3 connector for the newest Spark that Iceberg supports.
    spark = NEWEST if NEWEST in library.modules else OLDEST
    with _store(spark, work, is_remote) as (root, conf):
        table = "ice.db.t" if name == "iceberg" else f"delta.`{root}/t`"
        # The server has no empty folders, which Delta needs to write. So it writes beside it.
        own_path = f"{work}/store/tables/all/t" if is_remote else f"{root}/t"
        written = table if name == "iceberg" else f"delta.`{own_path}`"
        rows = f"select * from parquet.`{path_of(source)}`"
        key = f"pmod(hash({columns['key']}, {columns['price']}), 100)"
        create = [
            f"create table {written} using {name} tblproperties ({PROPERTIES[name]}) as {rows}",
            f"delete from {written} where {key} = 0",
            f"create temporary view t as select * from {table}",
        ]
        plan = {
            "create": create,
            "queries": [text.format(**columns) for text in QUERIES],
            "append": f"insert into {written} {rows} where {key} < 10",
        }
        WORKLOADS.write_text(json.dumps(plan))
        # Delta's own number of partitions for its log is among the defaults.
        own = {key: value for key, value in library.conf.items() if key.startswith("spark.sql.")}
        own |= {**QUIET, **FIRESTEEL, **conf, "spark.sql.catalog.ice.warehouse": root}
        job: list[str | Path] = ["--py-files", spark.jar, SCRIPTS / "changing_table.py"]
        figures = spark.measure(own, [*job, work, WORKLOADS], jars=library.jars(spark))
    gains = [stock / warm for stock, warm in zip(figures["stock"], figures["warm"])]
    print(*(f"{a:.2f}/{b:.2f}" for a, b in zip(figures["warm"], figures["stock"])), flush=True)
    return [
        *(f"{geometric_mean(figures[side]) * 1000:.0f} ms" for side in ("stock", "warm")),
        *(f"{ratio:.2f}x" for ratio in (geometric_mean(gains), min(gains))),
        *(f"{figures[cost] - 1:+.0%}" for cost in ("fills", "unkept")),
        f"{figures['hits']} hits, {figures['misses']} new",
    ]


@contextmanager
def _store(spark: Spark, work: Path, is_remote: bool) -> Iterator[tuple[str, Mapping[str, str]]]:
    """The root of the tables, and the settings that reach it."""
    bucket = work / "store" / "tables"
    bucket.mkdir(parents=True)
    with ExitStack() as running:
        if is_remote:
            conf = running.enter_context(s3.serving(bucket.parent, spark, DELAY_MS))
            yield "s3a://tables/all", {**conf, "spark.firesteel.files.encryptedDisk": "true"}
        else:
            yield str(bucket), {}


def notebook(spark: Spark, _: Sequence[str]) -> None:
    job: list[str | Path] = ["--py-files", spark.jar, SCRIPTS / "notebook.py"]
    job.append(lineitem_text(spark) / "csv")
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        keeping = {**FIRESTEEL, "spark.firesteel.files.dir": folder}
        engines = {"Stock Spark": {}, "Its first run": keeping, "Run again": keeping}
        runs = {name: spark.measure({**QUIET, **conf}, job) for name, conf in engines.items()}
    stock = runs["Stock Spark"]
    if any(run["answers"] != stock["answers"] for run in runs.values()):
        raise SystemExit("The answers differ")
    rows = [
        [
            name,
            seconds(run["loaded"]),
            seconds(run["seconds"]),
            f"{stock['seconds'] / run['seconds']:.2f}x",
        ]
        for name, run in runs.items()
    ]
    print_table(["A notebook", "Reading the CSV", "All cells", "Faster by"], rows)
