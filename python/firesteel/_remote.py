"""The way to Firesteel on a Spark Connect server, through one function of SQL."""

from __future__ import annotations

import json
import uuid
import weakref
from typing import Any

from pyspark.errors import AnalysisException

from firesteel._frames import Caller

# For each session, the views that no DataFrame needs any more. Its next call has them dropped.
_unused: weakref.WeakKeyDictionary[Any, list[str]] = weakref.WeakKeyDictionary()


def call(owner: Any, verb: str, **fields: Any) -> Any:
    """`owner` is a session, or a DataFrame, which travels as a temporary view."""
    is_data = hasattr(type(owner), "sparkSession")
    spark = owner.sparkSession if is_data else owner
    if is_data:
        caller = Caller.find()
        fields.update(site=caller.site, variable=caller.variable(owner))
        del caller  # A traceback through this frame would keep the user's frame too.
        fields["view"] = f"firesteel_{uuid.uuid4().hex}"
        owner.createTempView(fields["view"])
    views = _unused.get(spark, [])
    request = {"call": verb, "unused": [views.pop() for _ in range(len(views))], **fields}
    try:
        query = spark.sql("SELECT firesteel_python(:request)", {"request": json.dumps(request)})
        return json.loads(query.collect()[0][0])
    except AnalysisException as failure:
        if "UNRESOLVED_ROUTINE" not in str(failure):
            raise
        if is_data:
            spark.sql(f"DROP VIEW {fields['view']}")
        raise RuntimeError(
            "This Spark Connect server does not run Firesteel. Start it with the jar in --jars "
            "and --conf spark.plugins=dev.firesteel.FiresteelPlugin."
        ) from None


def table(spark: Any, view: str) -> Any:
    """The view goes once no DataFrame is made from it."""
    data = spark.table(view)
    weakref.finalize(data._plan, _unused.setdefault(spark, []).append, view)
    return data
