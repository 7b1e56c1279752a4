"""What each cache earns."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from firesteel import _remote
from firesteel._jvm import context_of, is_remote, jvm_object

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession


class Report:
    """Prints as a table, and shows as HTML in a notebook. Get one from `report`."""

    def __init__(self, bundle: str) -> None:
        self._forms: dict[str, str] = json.loads(bundle)

    def to_dict(self) -> dict[str, Any]:
        """Has `status`, `caches`, `files`, `findings` and more. See docs/monitoring.md."""
        return dict(json.loads(self._forms["json"]))

    def __repr__(self) -> str:
        return self._forms["text"]

    def _repr_html_(self) -> str:
        return self._forms["html"]


def report(spark: SparkSession | SparkContext, check_sources: bool = False) -> Report:
    """A session's report has no DataFrame of another session. A context's has them all.

    With `check_sources`, it also lists each cache's source files to find stale caches.
    """
    if is_remote(spark):
        return Report(_remote.call(spark, "report", check=bool(check_sources)))
    context = context_of(spark)
    session = spark._jsparkSession if hasattr(type(spark), "read") else None
    calls = jvm_object(context, "plugin.PythonCalls")
    return Report(calls.report(context._jsc.sc(), session, bool(check_sources)))
