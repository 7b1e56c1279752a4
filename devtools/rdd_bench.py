"""The RDD cache against tuned Kryo. The method is in docs/benchmarks.md."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import geometric_mean, median
from typing import Any

from devtools.serializer_bench import SHAPES, tpch_env
from devtools.spark import FIRESTEEL, PLAIN_KRYO, TUNED_KRYO, Spark, off_heap
from devtools.tables import megabytes, print_table

HELD_OUT = ["readings", "logs", "links"]
ENGINES = [FIRESTEEL, TUNED_KRYO, PLAIN_KRYO]
COLUMNS = {
    "Build": (1, "build"),
    "Re-scan": (1, "scan"),
    "Size": (1, "bytes"),
    "Build, no LZ4": (2, "build"),
    "Re-scan, no LZ4": (2, "scan"),
    "Re-scan, objects": (2, "objects"),
}
LIMITS = {
    "Firesteel / objects": (0, "stored", "objects"),
    "Ideal / objects": (0, "ideal", "objects"),
    "Firesteel / ideal": (0, "stored", "ideal"),
    "Kryo / ideal": (1, "stored", "ideal"),
}


def rdd(spark: Spark, only: Sequence[str]) -> None:
    for shapes in [only] if only else [SHAPES, HELD_OUT, ["random"]]:
        _compare(spark, shapes)


def limit(spark: Spark, only: Sequence[str]) -> None:
    ratios = {shape: _limits(spark, shape) for shape in only or SHAPES}
    ratios["geometric mean"] = [geometric_mean(column) for column in zip(*ratios.values())]
    rows = [[name, *(f"{ratio:.2f}" for ratio in row)] for name, row in ratios.items()]
    print_table(["Shape", *LIMITS], rows)


def _limits(spark: Spark, shape: str) -> list[float]:
    job = spark.scala_job("LimitBench", shape)
    runs = [
        [spark.measure({**off_heap("4g"), **conf}, job, tpch_env()) for conf in ENGINES[:2]]
        for _ in range(3)
    ]
    print(shape, *runs, sep="\n  ", flush=True)
    return [
        median(run[engine][one] / run[engine][other] for run in runs)
        for engine, one, other in LIMITS.values()
    ]


def _measure(spark: Spark, shape: str, conf: dict[str, str]) -> dict[str, Any]:
    objects = ["objects"] if conf is PLAIN_KRYO else []
    job = spark.scala_job("RddBench", shape, "OFF_HEAP", *objects)
    return spark.measure({**off_heap("4g"), **conf}, job, tpch_env())


def _compare(spark: Spark, shapes: Sequence[str]) -> None:
    rows, gains = [], []
    for shape in shapes:
        results = [_measure(spark, shape, conf) for conf in ENGINES]
        print(shape, *results, sep="\n  ", flush=True)
        ours = results[0]
        own = {**ours, "objects": ours["scan"]}
        gains.append([results[peer][key] / own[key] for peer, key in COLUMNS.values()])
        sizes = [f"{ours['bytes'] / ours['records']:.1f}", megabytes(ours["heap"])]
        rows.append([shape, *(f"{gain:.2f}x" for gain in gains[-1]), *sizes])
    rows.append(["geometric mean", *(f"{geometric_mean(of):.2f}x" for of in zip(*gains)), "", ""])
    print_table(["Shape", *COLUMNS, "Bytes a record", "Heap held"], rows)
