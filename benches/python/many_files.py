"""Times the planning of a warm scan of many files, with the file cache off and on in turn.

Arguments: a folder to work in, and the number of files.
"""

from __future__ import annotations

import json
import shutil
import sys
import time
from pathlib import Path
from statistics import median

from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.firesteel.files.minAge", 0).getOrCreate()
work, count = Path(sys.argv[1]), int(sys.argv[2])
spark.range(0, 1000, 1, 1).write.parquet(str(work / "one"))
one = next((work / "one").glob("*.parquet"))
(work / "table").mkdir()
for number in range(count):
    shutil.copy(one, work / "table" / f"{number}.parquet")
table = spark.read.parquet(str(work / "table"))
folder = str(work / "kept")


def planned(kept_in: str, key: int) -> float:
    """From the query's text to its tasks' partitions."""
    spark.conf.set("spark.firesteel.files.dir", kept_in)
    start = time.perf_counter()
    table.where(f"id % 997 = {key}")._jdf.queryExecution().toRdd().getNumPartitions()
    return time.perf_counter() - start


spark.conf.set("spark.firesteel.files.dir", folder)
for _ in range(2):
    table.selectExpr("max(id)").collect()
turns = [(planned("", key), planned(folder, key)) for key in range(30)]
stock, warm = map(median, zip(*turns[10:]))
print(json.dumps({"stock": stock, "warm": warm}), flush=True)
