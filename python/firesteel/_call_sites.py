"""Tells the ledger which Python line did what, since none of them is on the JVM's stack.

The wrappers only take notes. They change no argument and no result.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyspark

from firesteel._frames import Caller
from firesteel._jvm import dataframe_class, first_found, jvm_object

_MOST_STEPS = 100
_step_numbers = itertools.count()


def install() -> None:
    rdds = ["pyspark.core.rdd", "pyspark.rdd"]
    for owner, methods in [
        (dataframe_class(), ["cache", "persist", "count", "localCheckpoint"]),
        (first_found("RDD", *rdds), ["persist", "localCheckpoint"]),
        (first_found("Catalog", "pyspark.sql.catalog"), ["cacheTable"]),
        (first_found("SparkSession", "pyspark.sql.session"), ["sql"]),
    ]:
        for name in methods:
            setattr(owner, name, _marking(getattr(owner, name), name in ("cache", "persist")))
    _follow_steps(first_found("PipelinedRDD", *rdds))
    # MLlib cannot be imported without a NumPy that suits it, and then nobody will call it.
    with suppress(Exception):
        _mark_mllib()


@contextmanager
def marked(context: Any, data: object = None, library: str | None = None) -> Iterator[None]:
    """Names the user's line to the JVM for the length of a call, and the variable for `data`."""
    if getattr(context, "_jsc", None) is None:
        yield
        return
    if not getattr(context, "_firesteel_noticed", False):
        context._firesteel_noticed = True
        with suppress(Exception):  # The jar may be missing, and then these notes harm nothing.
            jvm_object(context, "plugin.PythonCalls").noticeIfOff(context._jsc.sc())
    caller = Caller.find()
    variable = None if data is None else caller.variable(data)
    notes = {"callSite": caller.site, "library": library or caller.library, "variable": variable}
    keys = {f"firesteel.{key}": value for key, value in notes.items() if value}
    del caller  # A traceback through this frame would keep the user's frame too.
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
        with marked(pyspark.SparkContext._active_spark_context, self if names_data else None):
            return method(self, *arguments, **options)

    return wrapper


def _mark_mllib() -> None:
    """Its algorithms cache in the JVM, which they all enter through these few functions."""
    from pyspark.ml.evaluation import JavaEvaluator
    from pyspark.ml.wrapper import JavaEstimator, JavaTransformer
    from pyspark.mllib import common

    def marking(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def wrapper(self: Any, dataset: Any) -> Any:
            with marked(pyspark.SparkContext._active_spark_context, library=type(self).__name__):
                return method(self, dataset)

        return wrapper

    JavaEstimator._fit_java = marking(JavaEstimator._fit_java)
    JavaTransformer._transform = marking(JavaTransformer._transform)
    JavaEvaluator._evaluate = marking(JavaEvaluator._evaluate)
    call = common.callJavaFunc

    @functools.wraps(call)
    def callJavaFunc(sc: Any, func: Any, *arguments: Any) -> Any:
        # A model's predictions come this way too, one point at a time.
        with marked(sc if getattr(func, "name", "").startswith("train") else None):
            return call(sc, func, *arguments)

    common.callJavaFunc = callJavaFunc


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
