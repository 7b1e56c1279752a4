"""A notebook's cells on a CSV file with no schema. Argument: its path."""

from __future__ import annotations

import json
import sys
import time

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import firesteel  # noqa: F401  # Spark 3's reader needs it to find a kept schema.

spark = SparkSession.builder.getOrCreate()
start = time.perf_counter()
names = "order part supplier line quantity price discount tax flag status shipped due arrived"
items = spark.read.csv(sys.argv[1], inferSchema=True)
items = items.toDF(*names.split(), "instruction", "mode", "comment")
loaded = time.perf_counter() - start
clean = items.dropna(subset=["price", "mode"])
cells = [
    items.groupBy().count(),
    items.agg(*(F.count(name) for name in items.columns)),
    clean.groupBy("mode").agg(F.count("*"), F.max("price")),
    *(clean.where(f"quantity > {least}").groupBy("flag").count() for least in (10, 30, 45)),
    clean.groupBy(F.year("shipped")).agg(F.sum(F.round("price"))),
    clean.where("comment like '%express%'").groupBy("status").count(),
    clean.orderBy(F.desc("price"), "order", "line").limit(10),
    items.where("order = 1500001"),
]
answers = [sorted(map(str, cell.collect())) for cell in cells]
figures = {"answers": answers, "loaded": loaded, "seconds": time.perf_counter() - start}
print(json.dumps(figures), flush=True)
