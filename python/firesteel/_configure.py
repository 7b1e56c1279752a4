"""Turns Firesteel on for a session that is yet to be built."""

from __future__ import annotations

import os
import zipimport
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pyspark.sql

from firesteel._jvm import is_remote

Builder = TypeVar("Builder")

_PLUGIN = "dev.firesteel.FiresteelPlugin"


def configure(builder: Builder) -> Builder:
    """Makes `builder` start Spark with Firesteel, beside any other jars and plugins.

    Those may come from the builder, before or after this call, from spark-submit, or from
    spark-defaults.conf.
    """
    target: Any = builder
    if not isinstance(target, pyspark.sql.SparkSession.Builder) and not is_remote(target):
        raise TypeError(f"Expected SparkSession.builder, but got {type(builder).__name__}")
    create: Callable[[], Any] = target.getOrCreate

    def get_or_create() -> Any:
        _install(target)
        return create()

    target.getOrCreate = get_or_create
    return builder


def _install(builder: Any) -> None:
    if _connects(builder):
        raise RuntimeError(
            "A Spark Connect client cannot turn Firesteel on. Start the server with its jar in "
            "--jars and spark.serializer=dev.firesteel.FiresteelSerializer."
        )
    running = pyspark.SparkContext._active_spark_context
    if running is not None:
        if _PLUGIN not in running.getConf().get("spark.plugins", ""):
            raise RuntimeError("Spark is running without Firesteel. Call spark.stop() first.")
        return

    # Only a running JVM knows what spark-submit and spark-defaults.conf have set.
    options = [(key, value) for key, value in builder._options.items() if value is not None]
    pyspark.SparkContext._ensure_initialized(conf=pyspark.SparkConf().setAll(options))
    jvm, jar = pyspark.SparkContext._jvm, _jar().as_uri()
    jvm.Thread.currentThread().getContextClassLoader().addURL(jvm.java.net.URL(jar))
    for key, ours in (("spark.jars", jar), ("spark.plugins", _PLUGIN)):
        lists = [jvm.System.getProperty(key, ""), builder._options.get(key) or "", ours]
        items = map(str.strip, ",".join(lists).split(","))
        builder.config(key, ",".join(dict.fromkeys(filter(None, items))))


def _connects(builder: Any) -> bool:
    options = builder._options
    is_asked = "spark.remote" in options or options.get("spark.api.mode") == "connect"
    return is_remote(builder) or is_asked or "SPARK_REMOTE" in os.environ


def _jar() -> Path:
    if isinstance(__spec__.loader, zipimport.zipimporter):
        return Path(__spec__.loader.archive).resolve()
    line = f"firesteel-spark{pyspark.__version__.split('.')[0]}_*.jar"
    for jar in Path(__file__).resolve().with_name("jars").glob(line):
        return jar
    raise RuntimeError(
        f"This firesteel package has no jar for Spark {pyspark.__version__}. "
        "Its wheel supports Spark 3.5, and 4.0 to 4.3."
    )
