"""The libraries that `./dev ecosystem` runs beside Firesteel, and the settings of each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from devtools.checks import pytest
from devtools.packages import build
from devtools.spark import NEWEST, OLDEST, Spark, off_heap
from devtools.toolchain import cached, gradle

# The newest that most libraries have a build for.
SPARK_4 = Spark("4.1.4")


@dataclass(frozen=True)
class Library:
    name: str  # Of its job in tests/ecosystem/jobs.py.
    # Its Maven coordinates for each Spark, or None if it is part of Spark.
    modules: Mapping[Spark, str | None]
    conf: Mapping[str, str] = field(default_factory=dict)
    is_bundle: bool = False

    def jars(self, spark: Spark) -> list[Path]:
        module = self.modules[spark]
        if module is None:
            return []
        notation = f"{module}@jar" if self.is_bundle else module
        directory = cached(
            module.replace(":", "-"),
            lambda into: gradle("stageLibrary", f"-Pmodule={notation}", f"-Pinto={into}"),
        )
        return sorted(directory.glob("*.jar"))


IN_SPARK = {OLDEST: None, NEWEST: None}
LIBRARIES = [
    Library(
        "delta",
        {
            OLDEST: "io.delta:delta-spark_2.12:3.3.3",
            NEWEST: "io.delta:delta-spark_4.3_2.13:4.5.0",
        },
        {
            "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            "spark.databricks.delta.snapshotPartitions": "2",
        },
    ),
    Library(
        "iceberg",
        {
            OLDEST: "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0",
            SPARK_4: "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
        },
        {
            "spark.sql.extensions": (
                "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
            ),
            "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.ice.type": "hadoop",
        },
        is_bundle=True,
    ),
    Library(
        "hudi",
        {OLDEST: "org.apache.hudi:hudi-spark3.5-bundle_2.12:1.0.2"},
        {
            "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
            "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
            "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        },
        is_bundle=True,
    ),
    Library(
        "graphframes",
        {
            OLDEST: "io.graphframes:graphframes-spark3_2.12:0.11.0",
            SPARK_4: "io.graphframes:graphframes-spark4_2.13:0.12.3",
        },
    ),
    Library(
        "comet",
        {SPARK_4: "org.apache.datafusion:comet-spark-spark4.1_2.13:1.2.0"},
        {
            "spark.plugins": "org.apache.spark.CometPlugin",
            "spark.shuffle.manager": (
                "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager"
            ),
            **off_heap("1g"),
        },
        is_bundle=True,
    ),
    Library("mllib", IN_SPARK),
    Library("streaming", IN_SPARK),
    Library("arrow", IN_SPARK),
]
FORMATS = {library.name: library for library in LIBRARIES if library.name in ("iceberg", "delta")}


def run_libraries(selection: str | None, env: Mapping[str, str] | None = None) -> None:
    build("stageTests")
    for library in LIBRARIES:  # Before any workers start, since they would race to fetch them.
        for spark in library.modules:
            library.jars(spark)
    pytest(
        [OLDEST, SPARK_4, NEWEST], "tests/ecosystem", "-n2", "-rP", "-k", selection or "", env=env
    )
