"""Fills and empties the file cache."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING

from firesteel._call_sites import marked
from firesteel._jvm import context_of, jvm_object

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def warm(data: DataFrame) -> None:
    """Runs `data`, and keeps all that it reads of files in the file cache now.

    It warns of each source that it cannot keep.
    """
    context = context_of(data)
    if not hasattr(type(data), "sparkSession"):
        raise TypeError(f"Expected a DataFrame, but got {type(data).__name__}")
    with marked(context):
        for text in jvm_object(context, "plugin.PythonCalls").warm(data._jdf):
            warnings.warn(text, stacklevel=2)


def forget(spark: SparkSession, path: str | os.PathLike[str]) -> int:
    """Empties the file cache of a table, a view, or the files at or below a path or glob.

    Returns the bytes freed.
    """
    context = context_of(spark)
    if not hasattr(type(spark), "read"):
        raise TypeError(f"Expected a SparkSession, but got {type(spark).__name__}")
    # With a dot and a slash before it, a relative path cannot be taken for a table's name.
    text = path if isinstance(path, str) else os.path.join(os.curdir, path)
    freed = int(jvm_object(context).forget(spark._jsparkSession, text))
    if freed == 0:
        warnings.warn(f"Firesteel had kept nothing of {text}.", stacklevel=2)
    return freed
