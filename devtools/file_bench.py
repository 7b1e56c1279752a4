"""The file cache, against stock Spark on the same files. See docs/benchmarks.md."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean, median

from devtools import s3
from devtools.query_bench import WORKLOADS, path_of
from devtools.query_kinds import COLUMNS, KINDS
from devtools.spark import FIRESTEEL, QUIET, Spark
from devtools.tables import megabytes, print_table
from devtools.toolchain import BUILD, ROOT, cached

LINEITEM = (
    "l_orderkey long, l_partkey long, l_suppkey long, l_linenumber int, l_quantity decimal(15,2), "
    "l_extendedprice decimal(15,2), l_discount decimal(15,2), l_tax decimal(15,2), "
    "l_returnflag string, l_linestatus string, l_shipdate date, l_commitdate date, "
    "l_receiptdate date, l_shipinstruct string, l_shipmode string, l_comment string"
)
# The table, the format, and whether it is read from S3.
SOURCES = {
    "parquet": ("lineitem", "parquet", False),
    "trips": ("trips", "parquet", False),
    "csv": ("lineitem", "csv", False),
    "json": ("lineitem", "json", False),
    "s3-parquet": ("lineitem", "parquet", True),
    "s3-csv": ("lineitem", "csv", True),
}
MANY_ENTRIES = 100_000
MANY_FILES = 10_000
Conf = Mapping[str, str]


def files(spark: Spark, only: Sequence[str]) -> None:
    """`only` may name sources, `planning` and `many-files`."""
    rows = []
    with tempfile.TemporaryDirectory(dir=BUILD) as work:
        for name in (name for name in SOURCES if name in only or not only):
            table, file_format, is_remote = SOURCES[name]
            path = (
                path_of(table) if file_format == "parquet" else lineitem_text(spark) / file_format
            )
            queries = [text.format(**COLUMNS[table]) for text in KINDS.values()]
            folder = Path(work, name)
            if is_remote:
                with s3.serving(path.parent.parent, spark) as conf:
                    view = _view(file_format, f"s3a://{path.parent.name}/{path.name}")
                    rows.append([name, *_compare(spark, conf, view, queries, folder)])
            else:
                rows.append([name, *_compare(spark, {}, _view(file_format, path), queries, folder)])
            print(*rows[-1], flush=True)
        header = ["Source", "Stock", "Warm", "Faster by", "Worst", "In a JVM's first round"]
        print_table([*header, "A scan that fills", "One not kept", "Folder"], rows)
        if "planning" in only or not only:
            _plan_with_many_entries(spark, Path(work))
        if "many-files" in only or not only:
            _plan_over_many_files(spark, Path(work))


def _run(spark: Spark, conf: Conf, statements: Sequence[str]) -> tuple[list[float], list[int]]:
    WORKLOADS.write_text(json.dumps(statements))
    figures = spark.measure({**QUIET, **conf}, spark.scala_job("SqlBench", str(WORKLOADS)))
    return figures["seconds"], figures["answers"]


def _view(file_format: str, path: str | Path) -> str:
    columns = "" if file_format == "parquet" else f"({LINEITEM})"
    return f"create temporary view t {columns} using {file_format} options (path '{path}')"


def _keeping(folder: str | Path) -> str:
    return f"set spark.firesteel.files.dir={folder}"


def lineitem_text(spark: Spark) -> Path:
    def write(directory: Path) -> None:
        rows = f"select /*+ coalesce(1) */ * from parquet.`{path_of('lineitem')}`"
        into = f"insert overwrite directory '{directory}/{{0}}' using {{0}} {rows}"
        _run(
            spark, {}, [f"{into.format(name)} where l_orderkey <= 2e6" for name in ("csv", "json")]
        )

    return cached("lineitem-text", write)


def _compare(spark: Spark, conf: Conf, view: str, queries: list[str], folder: Path) -> list[str]:
    ours, count = {**FIRESTEEL, **conf}, len(queries)
    fills, unkept = _costs(spark, ours, view, queries, folder)
    # Text takes so long that the JIT is done within the first round.
    stock, answers = _run(spark, conf, [view, *queries * (5 if "using parquet" in view else 2)])
    warm, same = _run(spark, ours, [_keeping(folder), view, *queries * 5])
    if same[2:] != answers[1 : count + 1] * 5:
        raise SystemExit(f"The answers differ:\n{answers}\n{same}")

    def steady(times: list[float]) -> list[float]:
        return [median(times[count + place :: count][-3:]) for place in range(count)]

    peer, own = steady(stock[1:]), steady(warm[2:])
    first = geometric_mean(stock[1 : count + 1]) / geometric_mean(warm[2 : count + 2])
    gains = [theirs / mine for theirs, mine in zip(peer, own)]
    return [
        *(f"{geometric_mean(times) * 1000:.0f} ms" for times in (peer, own)),
        *(f"{ratio:.2f}x" for ratio in (geometric_mean(gains), min(gains), first)),
        *(f"{ratio - 1:+.0%}" for ratio in (fills, unkept)),
        megabytes(sum(file.stat().st_size for file in folder.rglob("*"))),
    ]


def _costs(spark: Spark, conf: Conf, view: str, queries: list[str], folder: Path) -> list[float]:
    """The times of a scan that fills and of one that is not kept, over that with the cache off.

    Each is the worse of two queries. It then fills `folder` by running every query.
    """
    statements = [view]
    sampled = [queries[2], queries[3]] * 4
    for number, query in enumerate(sampled):
        statements += [_keeping(""), query, _keeping(f"{folder}-{number}"), query, query]
    times, _ = _run(spark, conf, [*statements, _keeping(folder), queries[0], *queries])
    turns = [times[start : start + 5] for start in range(11, len(statements), 5)]
    return [
        max(median(turn[which] / turn[1] for turn in turns[kind::2]) for kind in (0, 1))
        for which in (4, 3)
    ]


def _plan_with_many_entries(spark: Spark, work: Path) -> None:
    view, query = _view("parquet", path_of("lineitem")), "select max(l_tax) from t"
    folders = [work / name for name in ("warm-up", "few", "many")]
    _run(
        spark, FIRESTEEL, [view, *(text for at in folders for text in (_keeping(at), query, query))]
    )
    root = folders[-1] / "firesteel"
    # They are copies of a real entry, since a sweep would erase any other.
    write = f"insert overwrite directory '{work}/tiny' using csv select 1"
    read = f"select * from csv.`{work}/tiny`"
    young = {**FIRESTEEL, "spark.firesteel.files.minAge": "0"}
    _run(spark, young, [write, _keeping(folders[-1]), read, read, read])
    entry = min(root.glob("entries/*/*"), key=lambda file: file.stat().st_size)
    for number in range(MANY_ENTRIES):
        (root / "entries" / f"{number:x}").mkdir()
        shutil.copy(entry, root / "entries" / f"{number:x}")
    # The next application counts them, as one does after a crash.
    (root / "account").unlink()
    uses = [_keeping(folders[0]), *[query] * 15, _keeping(folders[1]), query]
    runs = [_run(spark, FIRESTEEL, [view, *uses, _keeping(folders[2]), query])[0] for _ in range(4)]
    extra = [f"{(times[-1] - times[-3]) * 1000:+.0f} ms" for times in runs]
    print(f"An application's first query with {MANY_ENTRIES:,} entries in the folder: {extra[1:]}")
    print(f"After a process has died while it changed that folder: {extra[0]}")
    shutil.rmtree(root)


def _plan_over_many_files(spark: Spark, work: Path) -> None:
    script = ROOT / "benches" / "python" / "many_files.py"
    figures = spark.measure({**QUIET, **FIRESTEEL}, [script, work, str(MANY_FILES)])
    times = [f"{figures[side] * 1000:.0f} ms" for side in ("stock", "warm")]
    print_table(["Planning", "Stock", "Warm"], [[f"{MANY_FILES:,} files", *times]])
