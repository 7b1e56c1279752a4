"""PageRank with `keep_last`, and the time of each round.

Arguments: the rounds, the pages, and the round after which to kill an executor, or 0.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from collections.abc import Iterable

from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import firesteel


def kill_executor(_: Iterable[int]) -> None:
    """A task's worker is a child of Python's daemon, which is a child of the executor."""
    with open(f"/proc/{os.getppid()}/stat") as status:
        os.kill(int(status.read().rpartition(")")[2].split()[1]), signal.SIGKILL)


spark = SparkSession.builder.getOrCreate()
rounds, pages, fatal = map(int, sys.argv[1:])
links = spark.range(pages * 5).selectExpr(f"id % {pages} as source", f"id * id % {pages - 1} as id")
links = links.join(links.groupBy("source").count(), "source").cache()
ranks, seconds = spark.range(pages).withColumn("rank", F.lit(10**9)), []
for number in range(1, rounds + 1):
    start = time.perf_counter()
    shares = links.join(ranks.withColumnRenamed("id", "source"), "source")
    given = shares.groupBy("id").agg(F.expr("sum(rank div count) as given"))
    # In whole numbers, so that the order of a sum cannot show.
    rank = F.expr("150000000 + coalesce(given, 0) * 85 div 100")
    ranks = ranks.select("id").join(given, "id", "left").select("id", rank.alias("rank"))
    ranks = firesteel.keep_last(ranks, "ranks")
    seconds.append(time.perf_counter() - start)
    if number == fatal:
        spark.sparkContext.parallelize([0], 1).foreachPartition(
            lambda rows: kill_executor(rows) if TaskContext.get().attemptNumber() == 0 else None
        )
answer = ranks.selectExpr("bit_xor(xxhash64(*))").collect()[0][0]
findings = [found["kind"] for found in firesteel.report(spark).to_dict()["findings"]]
print(json.dumps({"seconds": seconds, "answer": answer, "findings": findings}), flush=True)
