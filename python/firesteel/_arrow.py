"""Hands a cached table to Python as Arrow batches, with no rows in between."""

from __future__ import annotations

import functools
import struct
from typing import Any

from firesteel import _decimals
from firesteel._arrow_buffers import batch_reader, cutter, unpacker
from firesteel._jvm import context_of, first_found, jvm_object

_BATCH_HEAD = struct.Struct(">ii")
_MOST_BYTES = 1 << 30


def install(frames: Any) -> None:
    if not hasattr(frames, "_collect_as_arrow"):
        return  # A client of Spark Connect alone.
    collect, map_in_arrow = frames._collect_as_arrow, frames.mapInArrow

    @functools.wraps(collect)
    def _collect_as_arrow(self: Any, split_batches: bool = False, *more: Any, **named: Any) -> Any:
        # To be freed one by one, columns must not share a buffer.
        plan = None if split_batches else _batches_plan(self, is_encoded=True)
        if plan is None:
            return collect(self, split_batches, *more, **named)
        (typed,) = collect(_frame(self, plan.types()), False, *more, **named)
        read_batch, row = batch_reader(), typed.column(0).type.value_type
        partitions = [
            [read_batch(buffers, row) for buffers in partition]
            for partition in _receive(_frame(self, plan))
        ]
        # In pandas, the types inside nested values depend on which rows share a batch.
        if any(field.type.num_fields for field in row):
            cut = cutter(_sql_conf(self).arrowMaxRecordsPerBatch(), _MOST_BYTES)
            partitions = [list(cut(partition)) for partition in partitions]
        batches = [batch for partition in partitions for batch in partition]
        if not batches:
            return collect(self.limit(0), False, *more, **named)
        return _decimals.set_aside(batches, self.columns)

    @functools.wraps(map_in_arrow)
    def mapInArrow(self: Any, func: Any, *arguments: Any, **options: Any) -> Any:
        plan = _batches_plan(self, is_encoded=False)
        if plan is None:
            return map_in_arrow(self, func, *arguments, **options)
        conf = _sql_conf(self)
        most_bytes = (
            _MOST_BYTES if self.sparkSession.version < "4" else conf.arrowMaxBytesPerBatch()
        )
        unpack, cut = unpacker(), cutter(conf.arrowMaxRecordsPerBatch(), most_bytes)
        return map_in_arrow(
            _frame(self, plan), lambda batches: func(cut(unpack(batches))), *arguments, **options
        )

    frames._collect_as_arrow, frames.mapInArrow = _collect_as_arrow, mapInArrow
    _decimals.install(frames)


def _batches_plan(data: Any, is_encoded: bool) -> Any:
    cache_format = data.sparkSession.conf.get("spark.sql.cache.serializer", None) or ""
    if "dev.firesteel" not in cache_format:
        return None
    plan = jvm_object(context_of(data), "plugin.PythonCalls").arrowBatches(data._jdf, is_encoded)
    if plan is None or len({name.lower() for name in data.columns}) < len(data.columns):
        return None
    return plan


def _sql_conf(data: Any) -> Any:
    return data.sparkSession._jsparkSession.sessionState().conf()


def _frame(like: Any, plan: Any) -> Any:
    datasets = getattr(context_of(like)._jvm, like._jdf.getClass().getName())
    return type(like)(datasets.ofRows(like._jdf.sparkSession(), plan), like.sparkSession)


def _receive(batches: Any) -> list[list[Any]]:
    """Runs the query, and gives each partition's batches, through Spark's guarded socket."""
    import pyarrow as pa
    from pyspark.errors.exceptions.captured import unwrap_spark_exception
    from pyspark.traceback_utils import SCCallSiteSync

    context = context_of(batches)
    sockets = getattr(getattr(context._jvm, "org.apache.spark.api.python.PythonRDD$"), "MODULE$")
    writer = jvm_object(context, "plugin.PythonCalls").arrowWriter(batches._jdf)
    with SCCallSiteSync(context):
        address, secret, server = sockets.serveToStream("serve-Arrow", writer)
    connect = first_found("local_connect_and_auth", "pyspark.util", "pyspark.java_gateway")
    stream, connection = connect(address, secret)
    received: dict[int, list[Any]] = {}
    try:
        with connection, stream:
            connection.settimeout(None)
            while head := stream.read(_BATCH_HEAD.size):
                partition, length = _BATCH_HEAD.unpack(head)
                received.setdefault(partition, []).append(pa.allocate_buffer(length))
                stream.readinto(received[partition][-1])
    finally:
        # A stream that ends early is a failed job, which this raises.
        with unwrap_spark_exception():
            server.getResult()
    return [received[partition] for partition in sorted(received)]
