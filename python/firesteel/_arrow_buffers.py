"""Makes Arrow batches of the buffers that native/src/scan/arrow.rs writes.

These functions give closures, which are pickled whole, so that workers need not have this package.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

Batches = Callable[[Iterable[Any]], Iterator[Any]]


def batch_reader() -> Callable[[Any, Any], Any]:
    """It takes one batch's buffers and the type of a row, and copies nothing."""

    def read_batch(buffers: Any, row: Any) -> Any:
        import pyarrow as pa

        source = pa.BufferReader(buffers)

        def number() -> int:
            return int.from_bytes(source.read(8), "little")

        def buffer() -> Any:
            length = number()
            return source.read_buffer(length + -length % 8).slice(0, length)

        def read(kind: Any) -> Any:
            count, valid = number(), buffer()
            own, children = [valid if valid.size else None], None
            if pa.types.is_null(kind):
                return pa.nulls(count)
            if pa.types.is_struct(kind):
                children = [read(field.type) for field in kind]
            elif pa.types.is_map(kind):
                own.append(buffer())
                pairs = [read(kind.key_type), read(kind.item_type)]
                entries = pa.struct([kind.key_field, kind.item_field])
                children = [pa.Array.from_buffers(entries, len(pairs[0]), [None], children=pairs)]
            elif pa.types.is_list(kind):
                own.append(buffer())
                children = [read(kind.value_type)]
            elif kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
                plain = pa.string() if kind in (pa.string(), pa.large_string()) else pa.binary()
                return pa.Array.from_buffers(plain, count, [*own, buffer(), buffer()]).cast(kind)
            else:
                own.append(buffer())
            return pa.Array.from_buffers(kind, count, own, children=children)

        return pa.RecordBatch.from_struct_array(read(row))

    return read_batch


def unpacker() -> Batches:
    """For Spark's own batches, whose values are the buffers of ours."""
    read_batch = batch_reader()

    def unpack(packed: Iterable[Any]) -> Iterator[Any]:
        import pyarrow.compute as pc

        for batch in packed:
            values, row = batch.column(0), batch.column(1).type.value_type
            for place in pc.indices_nonzero(values.is_valid()).to_pylist():
                yield read_batch(values[place].as_buffer(), row)

    return unpack


def cutter(rows: int, most_bytes: int) -> Batches:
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
