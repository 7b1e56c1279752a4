"""The Python package over Spark Connect, from two sessions. Argument: the server's address."""

import sys
import time
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

import firesteel

spark, other = (SparkSession.builder.remote(sys.argv[1]).create() for _ in range(2))
HOSTILE = "it's \\ \"); drop view x; -- ${env:HOME} {braces}"


def caches(session=spark):
    return {cache["name"]: cache for cache in firesteel.report(session).to_dict()["caches"]}


theirs = firesteel.keep_last(other.range(77), "state")
table = spark.range(0, 100, 1, 2).selectExpr("id * 3 as id")
with firesteel.cached(table, HOSTILE, firesteel.MEMORY_ONLY_SER) as held:
    assert held.count() == 100
    (cache,) = caches().values()
    assert (cache["name"], cache["level"], cache["hits"]) == (HOSTILE, "MEMORY_ONLY_SER", 2), cache
    assert cache["call_site"].startswith("connect_calls.py:")
    assert [*caches(other)] == ["state"] and firesteel.release(other, "it*") == 0
assert caches() == {} and spark.catalog.listTables() == []

state = table
for _ in range(6):
    state = firesteel.keep_last(state.union(state).distinct().selectExpr("id + 1 as id"), "state")
assert state.groupBy().min().first()[0] == 6 and [*caches()] == ["state"]
assert len(spark.catalog.listTables()) <= 2
assert firesteel.release(spark, "*") == 1 and [*caches(other)] == ["state"]

with firesteel.releasing(spark):
    table.cache().count()
    other.range(5).cache().count()
assert caches() == {} and len(caches(other)) == 2
assert firesteel.release_after(table).count() == 100 and caches() == {}
assert firesteel.advise(table).rows == 100
spark.conf.set("spark.firesteel.priority", "pinned")
table.cache().count()
spark.conf.unset("spark.firesteel.priority")

path = Path("numbers").resolve()
spark.conf.set("spark.firesteel.files.dir", str(path.with_name("kept")))
spark.range(0, 10, 1, 1).write.json(str(path))
firesteel.warm(spark.read.json(str(path)))
(source,) = firesteel.report(spark).to_dict()["files"]
assert source["bytes"] > 0 and firesteel.report(other).to_dict()["files"] == []
assert firesteel.forget(spark, path) >= source["bytes"]
with pytest.warns(UserWarning, match="nothing to warm"):
    firesteel.warm(spark.range(3))

# Its loop's cache goes with a session, and what has been idle goes unless it is pinned.
other.stop()
deadline = time.monotonic() + 60
while firesteel.report(spark).to_dict()["totals"]["caches"] > 1:
    assert time.monotonic() < deadline
    time.sleep(0.5)
time.sleep(3)
assert len(caches()) == 1
print("All is as expected")
