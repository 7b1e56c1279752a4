"""Whether caching a DataFrame pays."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from pyspark import StorageLevel

from firesteel import _remote
from firesteel._jvm import context_of, is_remote, jvm_object

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Advice:
    """Times are task time for one pass over all the data, estimated from a sample."""

    pays: bool
    uses: int
    break_even_uses: int | None
    level: str
    rows: int
    size_bytes: int
    saved_seconds: float
    compute_seconds: float
    write_seconds: float
    read_seconds: float
    message: str = field(repr=False)

    @property
    def storage_level(self) -> StorageLevel:
        """`level`, for `persist`."""
        last = self.level.rsplit("_", 1)[-1]
        copies = int(last) if last.isdigit() else 1
        return StorageLevel("DISK" in self.level, "MEMORY" in self.level, False, False, copies)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return self.message


def advise(df: DataFrame, uses: int = 3, replicas: int = 1) -> Advice:
    """Runs the shuffles of `df`, counts its rows and tries a sample. It caches nothing."""
    if not hasattr(type(df), "sparkSession"):
        raise TypeError(f"advise takes a DataFrame, but got {type(df).__name__}")
    if is_remote(df):
        return Advice(**_remote.call(df, "advise", count=uses, replicas=replicas))
    calls = jvm_object(context_of(df), "plugin.PythonCalls")
    return Advice(**json.loads(calls.advise(df._jdf, uses, replicas)))
