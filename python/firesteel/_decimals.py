"""Makes one Python object of each distinct decimal for `toPandas`, where pyarrow makes one a row.

That is most of its time. So PySpark is given nulls to convert, and the values are put in after.
"""

from __future__ import annotations

import functools
from contextvars import ContextVar, copy_context
from typing import Any

# The columns taken out during this call of `toPandas`, by name.
_taken: ContextVar[dict[str, Any] | None] = ContextVar("taken", default=None)


def install(frames: Any) -> None:
    to_pandas = frames.toPandas

    @functools.wraps(to_pandas)
    def toPandas(self: Any) -> Any:
        taken: dict[str, Any] = {}
        call = copy_context()
        call.run(_taken.set, taken)
        table = call.run(to_pandas, self)
        for name, values in taken.items():
            table[name] = _objects_of(values).astype(table[name].dtype)
        return table

    frames.toPandas = toPandas


def set_aside(batches: list[Any], names: list[str]) -> list[Any]:
    """Outside `toPandas` it changes nothing. The names must be distinct."""
    import pyarrow as pa

    taken = _taken.get()
    if taken is None:
        return batches
    for place, kind in enumerate(batches[0].schema.types):
        if pa.types.is_decimal(kind):
            taken[names[place]] = pa.concat_arrays([batch.column(place) for batch in batches])

    def emptied(batch: Any) -> Any:
        columns = [
            pa.nulls(len(column), column.type) if name in taken else column
            for name, column in zip(names, batch.columns)
        ]
        return pa.RecordBatch.from_arrays(columns, schema=batch.schema)

    return [emptied(batch) for batch in batches] if taken else batches


def _objects_of(values: Any) -> Any:
    coded = values.dictionary_encode(null_encoding="encode")
    return coded.dictionary.to_pandas().take(coded.indices.to_numpy()).reset_index(drop=True)
