"""A second application, which runs each line of its input as SQL."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
for line in sys.stdin:
    try:
        spark.sql(line.strip()).collect()
        print("DONE", flush=True)
    except Exception as failure:
        print("FAILED", repr(str(failure)[:300]), flush=True)
