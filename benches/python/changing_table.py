"""Times queries on one table with the file cache off and on, in turn, in one application.

Arguments: a folder to work in, and a JSON file with the statements that make the table, its
queries, and an append.
"""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from statistics import median

from pyspark.sql import SparkSession

import firesteel

spark = SparkSession.builder.getOrCreate()
work, plan = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
answers: dict[str, list[str]] = {}


def timed(query: str, folder: str = "", is_stock: bool = False) -> float:
    # Packs shorten Delta's planning, also with the file cache off.
    spark.conf.set("spark.firesteel.packs", not is_stock)
    spark.conf.set("spark.firesteel.files.dir", folder and f"{work}/{folder}")
    start = time.perf_counter()
    rows = spark.sql(query).collect()
    seconds = time.perf_counter() - start
    answer = sorted(map(str, rows))
    if answers.setdefault(query, answer) != answer:
        raise SystemExit(f"The answers differ for {query}")
    return seconds


def counts() -> list[int]:
    files = firesteel.report(spark).to_dict()["files"]
    return [sum(row[key] for row in files) for key in ("hits", "misses")]


def costs(query: str, name: str) -> list[float]:
    """Of a scan that is not kept and of one that fills, over the scan with the cache off."""
    turns = [[timed(query, folder) for folder in ("", *[f"{name}{n}"] * 2)] for n in range(5)]
    return [median(turn[place] / turn[0] for turn in turns) for place in (1, 2)]


for statement in plan["create"]:
    spark.sql(statement)
queries = plan["queries"]
time.sleep(3)  # A younger file is not kept.
for folder in ("", "kept", "kept", "kept"):
    for query in queries:
        timed(query, folder, is_stock=not folder)
rounds = [
    [(timed(query, is_stock=True), timed(query, "kept")) for query in queries] for _ in range(2)
]
stock, warm = ([min(pair[side] for pair in own) for own in zip(*rounds)] for side in (0, 1))
unkept, fills = map(max, zip(costs(queries[2], "a"), costs(queries[3], "b")))

spark.sql(plan["append"])
time.sleep(1)  # For the S3 server to show it.
answers.clear()
timed(queries[2])
before = counts()
timed(queries[2], "kept")
hits, misses = (now - then for now, then in zip(counts(), before))
figures = {"stock": stock, "warm": warm, "unkept": unkept, "fills": fills}
print(json.dumps({**figures, "hits": hits, "misses": misses}), flush=True)
