"""The ledger's cost, its advice, and the storage levels. The method is in docs/benchmarks.md."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from devtools.dataframe_bench import TABLES, tables_env
from devtools.file_bench import lineitem_text
from devtools.serializer_bench import tpch_env
from devtools.spark import FIRESTEEL, QUIET, Spark
from devtools.tables import megabytes, print_table, seconds
from devtools.toolchain import tpch


def monitoring(spark: Spark, only: Sequence[str]) -> None:
    for name in only or SCENARIOS:
        SCENARIOS[name](spark)


def _cost(spark: Spark) -> None:
    runs = spark.measure({**FIRESTEEL, **QUIET}, spark.scala_job("MonitoringBench", "cost"))
    rows = [
        [name, *(seconds(of(times)) for of in (median, min, max))] for name, times in runs.items()
    ]
    print_table(["Ledger", "Median", "Least", "Most"], rows)
    print(f"The ledger adds {median(runs['on']) / median(runs['off']) - 1:.1%}")


def _advice(spark: Spark) -> None:
    job = spark.scala_job("MonitoringBench", "advice", *TABLES)
    rows = [
        [table, megabytes(estimate), megabytes(size), f"{estimate / size - 1:+.1%}"]
        for table, (estimate, size) in spark.measure(FIRESTEEL, job, tables_env(spark)).items()
    ]
    print_table(["Table", "Estimate", "Size", "Error"], rows)


def _levels(spark: Spark) -> None:
    levels = ["NONE", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "DISK_ONLY"]
    for kind in ("rdd", "dataframe"):
        job = spark.scala_job("MonitoringBench", "levels", kind, *levels)
        runs = spark.measure(FIRESTEEL, job, tpch_env())
        rows = [
            [level, megabytes(memory + disk), seconds(first), seconds(later)]
            for level, (first, later, memory, disk) in runs.items()
        ]
        print_table([kind, "Size", "First pass", "Later pass"], rows)


def _savings(spark: Spark) -> None:
    job = spark.scala_job("SavingsBench", str(tpch("1", "parquet")), str(lineitem_text(spark)))
    rows = [
        [name, seconds(saved), seconds(claimed), f"{claimed / saved - 1:+.0%}"]
        for name, saved, claimed in spark.measure({**FIRESTEEL, **QUIET}, job)["pipelines"]
    ]
    print_table(["Cached", "Really saved", "By the ledger", "Error"], rows)


SCENARIOS = {"cost": _cost, "advice": _advice, "levels": _levels, "savings": _savings}
