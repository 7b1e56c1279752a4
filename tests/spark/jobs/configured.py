"""All that a user of the wheel writes. Arguments are settings, given after `configure`."""

import sys

from pyspark.sql import SparkSession

import firesteel

builder = firesteel.configure(SparkSession.builder.master("local-cluster[1,2,1024]"))
loopback = ["spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1"]
for setting in [*loopback, "spark.ui.enabled=false", *sys.argv[1:]]:
    builder = builder.config(*setting.split("=", 1))
spark = builder.getOrCreate()
assert firesteel.configure(SparkSession.builder).getOrCreate() is spark

table = spark.range(10001).cache()
for _ in range(2):
    assert table.groupBy().sum().first()[0] == 50005000
(cache,) = firesteel.report(spark).to_dict()["caches"]
assert cache["native_bytes"] > 0 and cache["hits"] > 0
print(cache["native_bytes"], "native bytes, with", spark.conf.get("spark.jars"))
spark.stop()
