"""Code that undoes the README's setting, as much code that was written for Kryo does."""

import pytest
from pyspark.sql import SparkSession

import firesteel

KRYO = "org.apache.spark.serializer.KryoSerializer"
spark = SparkSession.builder.config("spark.serializer", KRYO).getOrCreate()
with firesteel.cached(spark.range(10), "held") as held:
    assert held.count() == 10
    report = firesteel.report(spark)
    assert [cache["name"] for cache in report.to_dict()["caches"]] == ["held"]
    headline = str(report).splitlines()[0]
assert f"is off, since the application's code has set spark.serializer to {KRYO}" in headline
assert "--conf spark.plugins=dev.firesteel.FiresteelPlugin" in headline
assert spark.sql("select firesteel_status()").first()[0] == headline
with pytest.raises(Exception, match="spark.plugins"):
    firesteel.warm(held)
print("All is as expected")
