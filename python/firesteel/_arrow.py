"""Hands a cached table to Python as Arrow batches, with no rows in between.

The JVM packs each batch's buffers into one binary value, which Spark's own transfer carries.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from firesteel._jvm import context_of, jvm_object

Batches = Callable[[Iterable[Any]], Iterator[Any]]


def install(frames: Any) -> None:
    if not hasattr(frames, "_collect_as_arrow"):
        return  # A client of Spark Connect alone.
    collect, map_in_arrow = frames._collect_as_arrow, frames.mapInArrow

    @functools.wraps(collect)
    def _collect_as_arrow(self: Any, split_batches: bool = False, *more: Any, **named: Any) -> Any:
        # To be freed one by one, columns must not share a buffer.
        packed = None if split_batches else _packed(self)
        batches = [] if packed is None else [*_unpacker()(collect(packed, False, *more, **named))]
        return batches or collect(
            self if packed is None else self.limit(0), split_batches, *more, **named
        )

    @functools.wraps(map_in_arrow)
    def mapInArrow(self: Any, func: Any, *arguments: Any, **options: Any) -> Any:
        packed = _packed(self)
        if packed is None:
            return map_in_arrow(self, func, *arguments, **options)
        conf = self.sparkSession._jsparkSession.sessionState().conf()
        most_bytes = 1 << 30 if self.sparkSession.version < "4" else conf.arrowMaxBytesPerBatch()
        unpack, cut = _unpacker(), _cutter(conf.arrowMaxRecordsPerBatch(), most_bytes)
        return map_in_arrow(
            packed, lambda batches: func(cut(unpack(batches))), *arguments, **options
        )

    frames._collect_as_arrow, frames.mapInArrow = _collect_as_arrow, mapInArrow


def _packed(data: Any) -> Any:
    context = context_of(data)
    if "dev.firesteel" not in (
        data.sparkSession.conf.get("spark.sql.cache.serializer", None) or ""
    ):
        return None
    plan = jvm_object(context, "plugin.PythonCalls").arrowBatches(data._jdf)
    if plan is None or len({name.lower() for name in data.columns}) < len(data.columns):
        return None
    datasets = getattr(context._jvm, data._jdf.getClass().getName())
    return type(data)(datasets.ofRows(data._jdf.sparkSession(), plan), data.sparkSession)


# These two give closures, which are pickled whole, so that workers need not have this package.


def _unpacker() -> Batches:
    """It reads what native/src/scan/arrow.rs writes."""

    def unpack(packed: Iterable[Any]) -> Iterator[Any]:
        import pyarrow as pa
        import pyarrow.compute as pc

        def read(source: Any, kind: Any) -> Any:
            def number() -> int:
                return int.from_bytes(source.read(8), "little")

            def buffer() -> Any:
                length = number()
                return source.read_buffer(length + -length % 8).slice(0, length)

            count, valid = number(), buffer()
            own, children = [valid if valid.size else None], None
            if pa.types.is_null(kind):
                return pa.nulls(count)
            if pa.types.is_struct(kind):
                children = [read(source, field.type) for field in kind]
            elif pa.types.is_map(kind):
                own.append(buffer())
                pairs = [read(source, kind.key_type), read(source, kind.item_type)]
                entries = pa.struct([kind.key_field, kind.item_field])
                children = [pa.Array.from_buffers(entries, len(pairs[0]), [None], children=pairs)]
            elif pa.types.is_list(kind):
                own.append(buffer())
                children = [read(source, kind.value_type)]
            elif kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
                plain = pa.string() if kind in (pa.string(), pa.large_string()) else pa.binary()
                return pa.Array.from_buffers(plain, count, [*own, buffer(), buffer()]).cast(kind)
            else:
                own.append(buffer())
            return pa.Array.from_buffers(kind, count, own, children=children)

        for batch in packed:
            values, row = batch.column(0), batch.column(1).type.value_type
            for place in pc.indices_nonzero(values.is_valid()).to_pylist():
                rows = read(pa.BufferReader(values[place].as_buffer()), row)
                yield pa.RecordBatch.from_struct_array(rows)

    return unpack


def _cutter(rows: int, most_bytes: int) -> Batches:
    """A function must see batches of the length that Spark would have given it."""

    def cut(batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow as pa

        def joined(parts: list[Any]) -> Any:
            return pa.Table.from_batches(parts).combine_chunks().to_batches()[0]

        held: list[Any] = []
        for batch in batches:
            while batch.num_rows:
                room = rows - sum(part.num_rows for part in held)
                held.append(batch.slice(0, room))
                batch = batch.slice(held[-1].num_rows)
                if held[-1].num_rows == room or sum(part.nbytes for part in held) >= most_bytes:
                    yield joined(held)
                    held = []
        if held:
            yield joined(held)

    return cut
