"""Lets Spark 3's reader use the schemas that the file cache keeps. Spark 4 needs no help."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import pyspark
from pyspark.sql import DataFrameReader

from firesteel._jvm import jvm_object


def install() -> None:
    if pyspark.__version__.startswith("3."):
        for name in ("csv", "json", "load"):
            setattr(DataFrameReader, name, _asking(name, getattr(DataFrameReader, name)))


def _asking(name: str, read: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(read)
    def wrapper(self: Any, path: Any = None, *arguments: Any, **options: Any) -> Any:
        paths = [path] if isinstance(path, str) else [] if path is None and name == "load" else path
        if type(paths) is not list or not _is_on(self._spark):
            return read(self, path, *arguments, **options)
        reader = self._jreader
        self._jreader = _Reader(self._spark, reader, paths)
        try:
            return read(self, path, *arguments, **options)
        finally:
            self._jreader = reader

    return wrapper


def _is_on(spark: Any) -> bool:
    conf = spark._jsparkSession.conf()
    return bool(conf.get("spark.firesteel.files.dir", "")) and "dev.firesteel." in conf.get(
        "spark.sql.extensions", ""
    )


class _Reader:
    """Stands in for the JVM's reader while PySpark sets its options, and asks Firesteel to load."""

    def __init__(self, spark: Any, reader: Any, paths: list[str]) -> None:
        self._spark, self._reader, self._paths = spark, reader, paths

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            if name not in ("csv", "json", "load"):
                getattr(self._reader, name)(*arguments)
                return self
            if name != "load":
                self._reader.format(name)
            calls = jvm_object(self._spark.sparkContext, "plugin.PythonCalls")
            kept = calls.load(self._spark._jsparkSession, self._reader, self._paths)
            return getattr(self._reader, name)(*arguments) if kept is None else kept

        return call
