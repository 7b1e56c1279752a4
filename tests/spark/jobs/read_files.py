"""Reads 4 MB of Parquet a few times."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
numbers = spark.range(0, 500000, 1, 1).selectExpr("xxhash64(id) as n")
numbers.write.parquet("numbers")
expected = numbers.selectExpr("bit_xor(n)").collect()
for _ in range(4):
    assert spark.read.parquet("numbers").selectExpr("bit_xor(n)").collect() == expected
print("The answers are right")
