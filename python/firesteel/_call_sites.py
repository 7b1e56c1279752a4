"""Tells the ledger which Python line did what, since none of them is on the JVM's stack.

The wrappers only take notes. They change no argument and no result.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from firesteel._frames import Caller
from firesteel._jvm import context_of, first_found, jvm_object

_LIBRARY_CALLS = ("fit", "train", "transform", "evaluate", "run", "execute", "sql")
_MOST_STEPS = 100
_step_numbers = itertools.count()


def install() -> None:
    rdds = ["pyspark.core.rdd", "pyspark.rdd"]
    marks = [
        (dataframe_class(), ["cache", "persist", "count", "localCheckpoint"]),
        (first_found("RDD", *rdds), ["persist", "localCheckpoint"]),
        (first_found("Catalog", "pyspark.sql.catalog"), ["cacheTable"]),
    ]
    for owner, methods in marks:
        for name in methods if owner else []:
            setattr(owner, name, _marking(getattr(owner, name), name in ("cache", "persist")))
    if pipelined := first_found("PipelinedRDD", *rdds):
        _follow_steps(pipelined)
        _mark_libraries()


def dataframe_class() -> Any:
    return first_found("DataFrame", "pyspark.sql.classic.dataframe", "pyspark.sql.dataframe")


@contextmanager
def marked(context: Any, data: object = None) -> Iterator[None]:
    """Names the user's line to the JVM for the length of a call, and the variable for `data`."""
    caller = Caller.find()
    variable = None if data is None else caller.variable(data)
    notes = {"callSite": caller.site, "library": caller.library, "variable": variable}
    keys = {f"firesteel.{key}": value for key, value in notes.items() if value}
    del caller  # Its frame would keep the user's variables alive.
    for key, value in keys.items():
        context.setLocalProperty(key, value)
    try:
        yield
    finally:
        for key in keys:
            context.setLocalProperty(key, None)


def _marking(method: Callable[..., Any], names_data: bool) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(self: Any, *arguments: Any, **options: Any) -> Any:
        with marked(
            context_of(vars(self).get("_sparkSession", self)), self if names_data else None
        ):
            return method(self, *arguments, **options)

    return wrapper


def _mark_libraries() -> None:
    """A library in the JVM caches during calls such as these, which all go through Py4J."""
    member = first_found("JavaMember", "py4j.java_gateway")
    context_class = first_found("SparkContext", "pyspark")
    call = member.__call__

    @functools.wraps(call)
    def __call__(self: Any, *arguments: Any) -> Any:
        context = context_class._active_spark_context
        if not self.name.startswith(_LIBRARY_CALLS) or getattr(context, "_jsc", None) is None:
            return call(self, *arguments)
        with marked(context):
            return call(self, *arguments)

    member.__call__ = __call__


def _follow_steps(pipelined: Any) -> None:
    """PySpark folds a chain of transformations into one RDD, which hides what two chains share."""
    construct, to_jvm = pipelined.__init__, pipelined._jrdd.fget

    @functools.wraps(construct)
    def __init__(self: Any, prev: Any, *arguments: Any, **options: Any) -> None:
        construct(self, prev, *arguments, **options)
        is_folded = self._prev_jrdd is getattr(prev, "_prev_jrdd", None)
        earlier = getattr(prev, "_firesteel_steps", []) if is_folded else []
        caller = Caller.find()
        is_own = caller.called not in ("parallelize", "range") and caller.library is None
        own = [f"{next(_step_numbers)} {caller.site}"] if is_own else []
        self._firesteel_steps = (own + earlier)[:_MOST_STEPS]

    def _jrdd(self: Any) -> Any:
        is_new = self._jrdd_val is None
        rdd = to_jvm(self)
        if is_new:
            with suppress(Exception):
                steps = "\n".join(self._firesteel_steps)
                jvm_object(self.ctx, "plugin.PythonCalls").folded(rdd.id(), steps)
        return rdd

    pipelined.__init__, pipelined._jrdd = __init__, property(_jrdd)
