"""Loads the classes of Spark's that most tests use, for `quick_jvm.archive_classes`."""

from pyspark.sql import SparkSession

KRYO = "org.apache.spark.serializer.KryoSerializer"


def start(master: str) -> SparkSession:
    return SparkSession.builder.master(master).config("spark.serializer", KRYO).getOrCreate()


spark = start("local[1]")
spark.conf.set("spark.sql.shuffle.partitions", 2)
spark.sparkContext.parallelize(range(9), 2).map(lambda n: (n, n)).cache().groupByKey().collect()
columns = ["id", "string(id) as text", "array(id) as items", "id / 3 as third"]
spark.range(9).selectExpr(*columns).write.parquet("table")
table = spark.read.parquet("table").cache()
table.join(table.groupBy("text").count(), "text").where("id > 1").orderBy("third").collect()
spark.stop()

spark = start("local-cluster[1,1,1024]")
spark.sparkContext.parallelize(range(9), 2).count()
spark.stop()
