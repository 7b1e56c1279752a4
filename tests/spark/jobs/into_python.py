"""Arrow batches from a cache equal those that Spark makes of its rows, in values and in types."""

import pandas as pd
import pyarrow as pa
import pytest
from pyspark import StorageLevel
from pyspark.sql import Observation, SparkSession
from pyspark.sql import functions as F

import firesteel  # noqa: F401

spark = SparkSession.builder.getOrCreate()
spark.conf.set("spark.sql.execution.arrow.pyspark.enabled", "true")
spark.conf.set("spark.sql.execution.arrow.pyspark.fallback.enabled", "false")
spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 64)
spark.conf.set("spark.sql.inMemoryColumnarStorage.batchSize", 50)
spark.conf.set("spark.sql.session.timeZone", "Asia/Kathmandu")

NUMBERS = ["tinyint", "smallint", "int", "bigint", "float", "double"]
NUMBERS += ["decimal(5,1)", "decimal(15,2)", "decimal(38,30)"]
FLAT = [f"cast(id * 7 % 90 - 40 as {name})" for name in NUMBERS]
FLAT += ["id % 3 = 0", "repeat('é', id % 4)", "md5(string(id))", "binary(string(id))"]
FLAT += ["date_add('2020-01-01', int(id))", "timestamp_micros(id * 1000000007)"]
FLAT += ["timestamp_ntz'2020-01-01' + make_dt_interval(int(id))", "make_dt_interval(0, int(id))"]
NESTED = [
    "struct(id, if(id % 2 = 0, null, string(id)) as text, array(id % 2 = 0, null) as flags)",
    "array_repeat(struct(cast(id as decimal(9, 2)) as price), int(id % 3))",
    "map(string(id), array(id, null), 'none', null)",
]
values = [*FLAT, *(f"if(id % 7 = 1, null, {value})" for value in FLAT + NESTED), "null"]
values += ["if(id = 60, null, struct(id, struct(id) as inner))"]
columns = [f"{value} as c{number}" for number, value in enumerate(values)]
table = spark.range(0, 333, 1, 2).selectExpr("id", *columns).cache()
shuffled = table.select("id", "c10", "c35").repartition(3, "id").persist(StorageLevel.DISK_ONLY)


def described(batches):
    for batch in batches:
        batch.validate(full=True)
        yield pa.record_batch([[f"{batch.schema.types} {batch.to_pydict()}"]], ["text"])


def outcomes(frame):
    collected = frame._collect_as_arrow()
    mapped = frame.mapInArrow(described, "text string")
    rows = mapped.collect()
    plan = mapped._jdf.queryExecution().executedPlan().toString()
    return collected and pa.Table.from_batches(collected), rows, frame.toPandas(), plan


for query, operator in [
    (lambda: table.select("*"), "CachedVectors"),
    (lambda: table.select(*reversed(table.columns)), "CachedVectors"),
    (lambda: shuffled.select("*"), "CachedVectors"),
    (lambda: table.where("id % 5 > 1").selectExpr("c10 as renamed", "id", "c36"), "NativeFilter"),
    (lambda: table.where("c11 rlike 'a'").selectExpr("id + 1 as next", "c35"), "Project"),
    (lambda: table.where("id < 0").select("id", "c10"), "NativeFilter"),
]:
    spark.conf.set("spark.firesteel.arrow", "false")
    *stock, stock_pandas, stock_plan = outcomes(query())
    spark.conf.set("spark.firesteel.arrow", "true")
    *ours, our_pandas, plan = outcomes(query())
    assert ours == stock, (ours, stock)
    pd.testing.assert_frame_equal(our_pandas, stock_pandas)
    assert repr(our_pandas.values.tolist()) == repr(stock_pandas.values.tolist())
    assert "ArrowBatches" in plan and operator in plan and "ArrowBatches" not in stock_plan, plan

prices = table.toPandas()["c7"]
assert prices[0] is prices[90] and str(prices[0]) == "-40.00"

# Partitions that end last still come first, and a failed job is no short table.
slow_start = "if(id = 0, reflect('java.lang.Thread', 'sleep', 700L), null) as pause"
assert table.selectExpr("id", slow_start).toPandas()["id"].tolist() == list(range(333))
failures = set()
for is_on in ("false", "true"):
    spark.conf.set("spark.firesteel.arrow", is_on)
    with pytest.raises(Exception, match="no such row") as raised:
        table.selectExpr("if(id = 300, raise_error('no such row'), id)").toPandas()
    failures.add(raised.type)
assert len(failures) == 1, failures

observation = Observation()
observed = spark.range(100).observe(observation, F.count("*").alias("rows")).cache()
assert observed.toPandas()["id"].sum() == 4950 and observation.get == {"rows": 100}

spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 2**31 - 1)
planned = table.select("id").mapInArrow(lambda batches: batches, "id long")
table.unpersist()
assert planned.groupBy().sum().first()[0] == sum(range(333))
print("The answers are equal")
