"""The benchmarks. Their method is in docs/benchmarks.md."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from devtools.automatic_bench import automatic
from devtools.dataframe_bench import arrow, frames
from devtools.everyday_bench import everyday
from devtools.file_bench import files
from devtools.format_bench import formats, notebook
from devtools.job_bench import kmeans, loop, overhead
from devtools.join_bench import cached, tpcds
from devtools.monitoring_bench import monitoring
from devtools.pressure_bench import pressure
from devtools.query_bench import queries
from devtools.rdd_bench import limit, rdd
from devtools.serializer_bench import serializer, shuffle
from devtools.spark import Spark
from devtools.toolchain import run

Suite = Callable[[Spark, Sequence[str]], None]


def _cargo(*names: str) -> Suite:
    options = [f"--bench={name}" for name in names]
    return lambda _, only: run("cargo", "bench", "--locked", "-q", *options, "--", *only)


SUITES: dict[str, Suite] = {
    "native": _cargo("codec", "store"),
    "threads": _cargo("threads"),
    "serializer": serializer,
    "shuffle": shuffle,
    "rdd": rdd,
    "limit": limit,
    "frames": frames,
    "arrow": arrow,
    "queries": queries,
    "everyday": everyday,
    "cached": cached,
    "tpcds": tpcds,
    "automatic": automatic,
    "files": files,
    "formats": formats,
    "notebook": notebook,
    "kmeans": kmeans,
    "loop": loop,
    "overhead": overhead,
    "eviction": _cargo("eviction"),
    "pressure": pressure,
    "monitoring": monitoring,
}
