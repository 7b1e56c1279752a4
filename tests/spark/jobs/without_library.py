"""Every call of the package, where no native library loads."""

from pyspark.sql import SparkSession

import firesteel

spark = SparkSession.builder.config("spark.firesteel.files.dir", "kept").getOrCreate()


def caches():
    return [cache["name"] for cache in firesteel.report(spark).to_dict()["caches"]]


table = spark.range(0, 100, 1, 2).selectExpr("id", "id % 3 as kind")
assert firesteel.advise(table).size_bytes > 0
with firesteel.cached(table, "held") as held:
    assert held.groupBy("kind").count().count() == 3 and caches() == ["held"]
    assert held.mapInArrow(lambda batches: batches, held.schema).count() == 100
    assert firesteel.report(spark).to_dict()["findings"] == []
pairs = spark.sparkContext.parallelize([(1, "a"), (1, "b")], 2)
assert firesteel.release_after(pairs).groupByKey().count() == 1 and caches() == []
firesteel.keep_last(table, "last")
firesteel.warm(table)
assert firesteel.release(spark, "last") == 1 and firesteel.forget(spark, "/") == 0
assert spark.conf.get("spark.serializer").endswith("JavaSerializer")
assert spark.conf.get("spark.sql.cache.serializer").startswith("org.apache.spark")
spark.stop()
print("All is as expected")
