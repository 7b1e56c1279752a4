"""What each cache earns."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from firesteel._jvm import context_of, is_remote, jvm_object

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession


class Report:
    """Prints as a table, and shows as HTML in a notebook. Get one from `report`."""

    def __init__(self, bundle: str) -> None:
        self._forms: dict[str, str] = json.loads(bundle)

    def to_dict(self) -> dict[str, Any]:
        """Has `caches`, `files`, `findings`, `totals`, `released`, `executors` and `timeline`."""
        return dict(json.loads(self._forms["json"]))

    def __repr__(self) -> str:
        return self._forms["text"]

    def _repr_html_(self) -> str:
        return self._forms["html"]


def report(spark: SparkSession | SparkContext, check_sources: bool = False) -> Report:
    """With `check_sources`, it also lists each cache's source files to find stale caches."""
    if is_remote(spark):
        query = f"SELECT firesteel_report('python', {bool(check_sources)})"
        return Report(spark.sql(query).collect()[0][0])
    context = context_of(spark)
    calls = jvm_object(context, "plugin.PythonCalls")
    return Report(calls.report(context._jsc.sc(), bool(check_sources)))
