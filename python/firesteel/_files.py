"""Fills and empties the file cache."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING

from firesteel import _remote
from firesteel._call_sites import marked
from firesteel._jvm import context_of, is_remote, jvm_object

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def warm(data: DataFrame) -> None:
    """Runs `data`, and keeps all that it reads of files in the file cache now.

    It warns of each source that it cannot keep.
    """
    if not hasattr(type(data), "sparkSession"):
        raise TypeError(f"Expected a DataFrame, but got {type(data).__name__}")
    if is_remote(data):
        refusals = _remote.call(data, "warm")
    else:
        context = context_of(data)
        with marked(context):
            refusals = jvm_object(context, "plugin.PythonCalls").warm(data._jdf)
    for text in refusals:
        warnings.warn(text, stacklevel=2)


def forget(spark: SparkSession, path: str | os.PathLike[str]) -> int:
    """Empties the file cache of a table, a view, or the files at or below a path or glob.

    Returns the bytes freed.
    """
    if not hasattr(type(spark), "read"):
        raise TypeError(f"Expected a SparkSession, but got {type(spark).__name__}")
    # With a dot and a slash before it, a relative path cannot be taken for a table's name.
    text = path if isinstance(path, str) else os.path.join(os.curdir, path)
    if is_remote(spark):
        freed = int(_remote.call(spark, "forget", name=text))
    else:
        freed = int(jvm_object(context_of(spark)).forget(spark._jsparkSession, text))
    if freed == 0:
        warnings.warn(f"Firesteel had kept nothing of {text}.", stacklevel=2)
    return freed
