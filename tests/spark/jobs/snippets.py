"""Runs each snippet in this directory, with the names that the manual takes for granted."""

import runpy
from pathlib import Path

from pyspark.sql import SparkSession

import firesteel

spark = SparkSession.builder.getOrCreate()
events = spark.range(100).selectExpr("id", "string(id % 3) as country", "id * 2 as price")
events.write.parquet("events.parquet")
given = {"firesteel": firesteel, "spark": spark, "sc": spark.sparkContext}
snippets = sorted(Path().glob("snippet*.py"))
for snippet in snippets:
    runpy.run_path(str(snippet), {**given, "df": spark.range(1000), "customers": spark.range(10)})
print(f"ran {len(snippets)} snippets")
