"""Caches that release themselves. Each function takes a DataFrame or an RDD."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast

from firesteel import _remote
from firesteel._call_sites import marked
from firesteel._jvm import context_of, dataframe_class, is_remote, jvm_object, jvm_owner

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext, StorageLevel
    from pyspark.sql import DataFrame, SparkSession

Data = TypeVar("Data", bound="DataFrame | RDD[Any]")
_LEVEL_PARTS = ["useDisk", "useMemory", "useOffHeap", "deserialized", "replication"]


@contextmanager
def cached(
    data: Data, name: str | None = None, level: StorageLevel | None = None
) -> Iterator[Data]:
    """Caches and fills `data` for a `with` block. A cache that was there before any block stays."""
    if is_remote(data):
        wanted = None if level is None else [getattr(level, part) for part in _LEVEL_PARTS]
        with _closing(data.sparkSession, _remote.call(data, "cached", name=name, level=wanted)):
            yield data
        return
    levels = [] if level is None else [_jvm_level(data, level)]
    scope = _call("cached", data, name, *levels)
    try:
        yield _result(data, scope.data())
    finally:
        scope.close()
        if _is_rdd(data):
            data.is_cached = data._jrdd.getStorageLevel().isValid()


def keep_last(data: Data, name: str, count: int = 1) -> Data:
    """Caches and fills `data`, and only then releases all but the last `count` of that name.

    Go on with the result: if `data` was made from the last one, its plan starts anew.
    """
    if is_remote(data):
        view = _remote.call(data, "keep_last", name=name, count=count)
        return cast(Data, _remote.table(data.sparkSession, view)) if view else data
    return _result(data, _call("keepLast", data, name, count))


def release_after(data: Data, uses: int = 1) -> Data:
    """Caches `data` until `uses` more jobs or queries have read it. The one that fills counts."""
    if is_remote(data):
        _remote.call(data, "release_after", count=uses)
        return data
    return _result(data, _call("releaseAfter", data, uses))


@contextmanager
def releasing(spark: SparkSession | SparkContext) -> Iterator[None]:
    """Releases every cache that this thread makes in a `with` block, at its end.

    Over Spark Connect, that is every cache that this session makes.
    """
    if is_remote(spark):
        with _closing(spark, _remote.call(spark, "releasing")):
            yield
        return
    context = context_of(spark)
    block = jvm_object(context).releasing(context._jsc.sc())
    try:
        yield
    finally:
        block.close()


def release(spark: SparkSession | SparkContext, pattern: str) -> int:
    """Releases the caches whose names match, with `*` and `?` as wildcards. Returns how many."""
    if is_remote(spark):
        return int(_remote.call(spark, "release", name=pattern))
    return int(jvm_object(context_of(spark)).release(jvm_owner(spark), pattern))


@contextmanager
def _closing(spark: Any, scope: str) -> Iterator[None]:
    try:
        yield
    finally:
        _remote.call(spark, "close", name=scope)


def _is_rdd(data: Any) -> bool:
    return hasattr(type(data), "context")


def _jvm_level(data: Any, level: StorageLevel) -> Any:
    return context_of(data)._getJavaStorageLevel(level)


def _call(method: str, data: Any, *arguments: Any) -> Any:
    context = context_of(data)
    with marked(context, data):
        target = data._jrdd.rdd() if _is_rdd(data) else data._jdf
        return getattr(jvm_object(context), method)(target, *arguments)


def _result(data: Data, from_jvm: Any) -> Data:
    result = data
    if not _is_rdd(data):
        # A subclass keeps its attributes, and its constructor may take anything.
        result = object.__new__(type(data))
        vars(result).update(vars(data))
        vars(result).pop("rdd", None)
        dataframe_class().__init__(result, from_jvm, data.sparkSession)
    # Otherwise PySpark would fold an RDD's function into the next one's, and pass the cache by.
    result.is_cached = True
    return result
