"""Caches that do not fit. The method is in docs/benchmarks.md."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import geometric_mean

from devtools.serializer_bench import tpch_env
from devtools.spark import FIRESTEEL, QUIET, TUNED_KRYO, Spark, off_heap
from devtools.tables import megabytes, print_table, seconds

HEAP_BYTES = 4 << 30
RESERVED_HEAP_BYTES = 300 << 20


def pressure(spark: Spark, only: Sequence[str]) -> None:
    for name in only or SCENARIOS:
        SCENARIOS[name](spark)


def _cycle(spark: Spark) -> None:
    pool = off_heap("256m")
    job = spark.scala_job("PressureBench", "cycle")
    rows = [
        [name, f"{spark.measure({**pool, **conf}, job)['hits']:.1%}"]
        for name, conf in [("Firesteel", FIRESTEEL), ("Tuned Kryo", TUNED_KRYO)]
    ]
    print_table(["Three datasets in a cycle", "Hits"], rows)


def _spill(spark: Spark) -> None:
    rows, gains = [], []
    for shape in ["clicks", "orders", "features", "tpch"]:
        job = spark.scala_job("PressureBench", "spill", shape)
        # A third of our own size for both, so that our denser blocks do not simply fit.
        sized = spark.measure(FIRESTEEL, job, tpch_env())
        pool = sized["bytes"] // 3
        fraction = pool / (HEAP_BYTES - RESERVED_HEAP_BYTES)
        ours, kryo = (
            spark.measure(conf, job, tpch_env())
            for conf in (
                {**FIRESTEEL, "spark.firesteel.memory": f"{pool}b"},
                {**TUNED_KRYO, "spark.memory.fraction": f"{fraction:f}"},
            )
        )
        if ours["answer"] != kryo["answer"]:
            raise SystemExit(f"The answers differ on {shape}")
        gains.append(kryo["seconds"] / ours["seconds"])
        times = [seconds(result["seconds"]) for result in (sized, ours, kryo)]
        rows.append([shape, megabytes(pool), *times, f"{gains[-1]:.2f}x"])
    rows.append(["geometric mean", "", "", "", "", f"{geometric_mean(gains):.2f}x"])
    print_table(["Shape", "Pool", "If all fits", "Firesteel", "Tuned Kryo", "Faster by"], rows)


def _blocks(spark: Spark) -> None:
    for count in (10_000, 100_000):
        conf = {**FIRESTEEL, **QUIET, "spark.firesteel.memory": f"{count * 10}k"}
        micros = spark.measure(conf, spark.scala_job("PressureBench", "blocks", str(count)))[
            "micros"
        ]
        print(f"{count} blocks in memory: {micros:.0f} microseconds a request")


def _resident(spark: Spark) -> None:
    conf = {
        **FIRESTEEL,
        "spark.firesteel.memory": "1g",
        "spark.driver.extraJavaOptions": "-Xms4g -XX:+AlwaysPreTouch",
    }
    gained = spark.measure(conf, spark.scala_job("PressureBench", "resident"))["gained"]
    print(f"Resident memory rose by {gained / (1 << 30):.1%} of the pool")


SCENARIOS = {"cycle": _cycle, "spill": _spill, "blocks": _blocks, "resident": _resident}
