"""The way to Firesteel's classes in the driver's JVM."""

from __future__ import annotations

import importlib
from contextlib import suppress
from typing import Any


def first_found(name: str, *modules: str) -> Any:
    """Spark 4 moved some of PySpark's parts, and its client-only package lacks them."""
    for module in modules:
        with suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(module), name)
    return None


def dataframe_class() -> Any:
    return first_found("DataFrame", "pyspark.sql.classic.dataframe", "pyspark.sql.dataframe")


def is_remote(owner: Any) -> bool:
    return ".connect." in type(owner).__module__


def context_of(owner: Any) -> Any:
    """The SparkContext of a session, DataFrame or RDD, or the context itself."""
    # By class, since a DataFrame takes any attribute for a column.
    for name in ("sparkSession", "sparkContext", "context"):
        if hasattr(type(owner), name):
            return context_of(getattr(owner, name))
    if not hasattr(owner, "_jsc"):
        raise TypeError(
            f"Expected a SparkSession, DataFrame or RDD, but got {type(owner).__name__}"
        )
    if owner._jsc is None:
        raise RuntimeError("The SparkContext has been stopped")
    return owner


def jvm_owner(spark: Any) -> Any:
    """The JVM's session, or its context if that is what the user gave."""
    return spark._jsparkSession if hasattr(type(spark), "read") else context_of(spark)._jsc.sc()


def jvm_object(context: Any, name: str = "Firesteel") -> Any:
    found = getattr(context._jvm, f"dev.firesteel.{name}")
    if type(found).__name__ != "JavaClass":
        raise RuntimeError(
            "Firesteel's jar is not loaded. Add it to --jars, and set "
            "spark.plugins=dev.firesteel.FiresteelPlugin, before the application starts."
        )
    return found
