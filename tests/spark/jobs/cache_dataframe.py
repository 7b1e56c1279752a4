"""Caches a DataFrame, and reads it through pandas."""

import time

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf

spark = SparkSession.builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()


@pandas_udf("long")
def doubled(values: pd.Series) -> pd.Series:
    return values * 2


frame = spark.range(0, 30000, 1, 3).selectExpr("id", "concat('w', id % 7) as word", "id / 4 as x")
expected = frame.toPandas()
frame.cache().count()
for arrow in ("true", "false"):
    spark.conf.set("spark.sql.execution.arrow.pyspark.enabled", arrow)
    assert frame.select("*").toPandas().equals(expected)
assert frame.select(doubled("id")).groupBy().sum().first()[0] == 2 * sum(range(30000))
time.sleep(1.5)  # For the metrics sink, which reports every second.
spark.stop()
