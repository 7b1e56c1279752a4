"""Makes a cache that is named by its argument. It then ends, or else waits to be killed."""

import sys
import time

from pyspark.sql import SparkSession

name = sys.argv[1]
spark = SparkSession.builder.appName(name).getOrCreate()
numbers = spark.sparkContext.parallelize(range(4), 2).setName(f"<b>{name}").cache()
for _ in range(3):
    numbers.count()
print("The cache is read", flush=True)
while name != "finished":
    time.sleep(1)
spark.stop()
