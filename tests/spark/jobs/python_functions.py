import pandas as pd
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf, udf

spark = SparkSession.builder.getOrCreate()
rows = spark.sparkContext.parallelize([(n, Vectors.dense(n, 1)) for n in range(50)], 1)
frame = spark.createDataFrame(rows, ["id", "features"]).cache()

doubled = frame.withColumn("twice", udf(lambda n: n * 2, "long")("id")).collect()
assert doubled == [(n, Vectors.dense(n, 1), n * 2) for n in range(50)]


@pandas_udf("long")
def batch_size(ids: pd.Series) -> pd.Series:
    return ids * 0 + len(ids)


names = spark.range(0, 50, 1, 1).selectExpr("id", "string(id) as name").cache()
for most, sizes in [(7, [7] * 49 + [1]), (0, [50] * 50)]:
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", most)
    assert [row.size for row in names.withColumn("size", batch_size("id")).collect()] == sizes

assert "Firesteel" in spark.conf.get("spark.sql.cache.serializer")
print("The answers are right")
spark.stop()
