"""Tells the ledger which Python line did what, since none of them is on the JVM's stack.

The wrappers only take notes. They change no argument and no result.
"""

from __future__ import annotations

import functools
import importlib
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from firesteel._jvm import context_of, jvm_object

_SITE_KEY = "firesteel.callSite"
_LIBRARIES = {"pyspark", "firesteel", "contextlib"}
_MOST_STEPS = 100
_step_numbers = itertools.count()


def install() -> None:
    frames = _first_class("DataFrame", "sql.classic.dataframe", "sql.dataframe")
    marks = [
        (frames, ["cache", "persist", "count", "localCheckpoint"]),
        (_first_class("RDD", "core.rdd", "rdd"), ["persist", "localCheckpoint"]),
        (_first_class("Catalog", "sql.catalog"), ["cacheTable"]),
    ]
    for owner, methods in marks:
        for name in methods if owner else []:
            setattr(owner, name, _marking(getattr(owner, name)))
    if pipelined := _first_class("PipelinedRDD", "core.rdd", "rdd"):
        _follow_steps(pipelined)


@contextmanager
def marked(context: Any) -> Iterator[None]:
    """Names the user's line to the JVM for the length of a call."""
    context.setLocalProperty(_SITE_KEY, _caller()[0])
    try:
        yield
    finally:
        context.setLocalProperty(_SITE_KEY, None)


def _first_class(name: str, *modules: str) -> Any:
    """Spark 4 moved some, and its client-only package lacks them."""
    for module in modules:
        with suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(f"pyspark.{module}"), name)
    return None


def _caller() -> tuple[str, str]:
    """The user's line, and the library function that it called."""
    frame: FrameType = sys._getframe()
    called = ""
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        called, frame = frame.f_code.co_name, frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}", called


def _marking(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(self: Any, *arguments: Any, **options: Any) -> Any:
        with marked(context_of(vars(self).get("_sparkSession", self))):
            return method(self, *arguments, **options)

    return wrapper


def _follow_steps(pipelined: Any) -> None:
    """PySpark folds a chain of transformations into one RDD, which hides what two chains share."""
    construct, to_jvm = pipelined.__init__, pipelined._jrdd.fget

    @functools.wraps(construct)
    def __init__(self: Any, prev: Any, *arguments: Any, **options: Any) -> None:
        construct(self, prev, *arguments, **options)
        is_folded = self._prev_jrdd is getattr(prev, "_prev_jrdd", None)
        earlier = getattr(prev, "_firesteel_steps", []) if is_folded else []
        site, called = _caller()
        own = [] if called in ("parallelize", "range") else [f"{next(_step_numbers)} {site}"]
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
