"""Arrow batches from a cache equal those that Spark makes of its rows, down to their buffers."""

import sys
import time
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from pyspark import StorageLevel
from pyspark.sql import Observation, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

import firesteel

sys.path.append(sys.argv[1])
import buffers  # noqa: E402

ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
TOO_LARGE = "is bigger than spark.driver.maxResultSize"

spark = SparkSession.builder.getOrCreate()
spark.conf.set("spark.sql.execution.arrow.pyspark.enabled", "true")
spark.conf.set("spark.sql.execution.arrow.pyspark.fallback.enabled", "false")
spark.conf.set(ROWS, 64)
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


def is_served(frame):
    return firesteel._arrow.collector_of(frame) is not None


def plan_of(frame):
    return frame._jdf.queryExecution().executedPlan().toString()


def outcomes(frame):
    mapped = buffers.for_workers(frame)
    texts = buffers.on_driver(frame) + [row.text for row in mapped.collect()]
    return texts, frame.toPandas(), plan_of(mapped)


def failures_of(call, match):
    """The classes of the errors that Spark's way and ours raise."""
    failures = set()
    for is_on in ("false", "true"):
        spark.conf.set("spark.firesteel.arrow", is_on)
        with pytest.raises(Exception, match=match) as raised:
            call()
        failures.add(raised.type)
    return failures


for query, operator in [
    (lambda: table.select("*"), "CachedVectors"),
    (lambda: table.select(*reversed(table.columns)), "CachedVectors"),
    (lambda: shuffled.select("*"), "CachedVectors"),
    (lambda: table.where("id % 5 > 1").selectExpr("c10 as renamed", "id", "c36"), "NativeFilter"),
    (lambda: table.where("c11 rlike 'a'").selectExpr("id + 1 as next", "c35"), "Project"),
    (lambda: table.where("id < 0").select("id", "c10"), "NativeFilter"),
]:
    spark.conf.set("spark.firesteel.arrow", "false")
    stock, stock_pandas, stock_plan = outcomes(query())
    spark.conf.set("spark.firesteel.arrow", "true")
    ours, our_pandas, plan = outcomes(query())
    assert ours == stock, buffers.first_difference(stock, ours)
    pd.testing.assert_frame_equal(our_pandas, stock_pandas)
    assert repr(our_pandas.values.tolist()) == repr(stock_pandas.values.tolist())
    assert "ArrowBatches" in plan and operator in plan and "ArrowBatches" not in stock_plan, plan
    assert is_served(query())

prices = table.toPandas()["c7"]
assert prices[0] is prices[90] and str(prices[0]) == "-40.00"

# Partitions that end last still come first, and a failed job is no short table.
slow_start = "if(id = 0, reflect('java.lang.Thread', 'sleep', 700L), null) as pause"
assert table.selectExpr("id", slow_start).toPandas()["id"].tolist() == list(range(333))
failing = table.selectExpr("if(id = 300, raise_error('no such row'), id) as id")
assert len(failures_of(failing.toPandas, "no such row")) == 1 and is_served(failing)
dotted = table.select(F.col("id").alias("a.b"))
assert len(failures_of(lambda: buffers.for_workers(dotted).collect(), "UNRESOLVED_COLUMN")) == 1

# A DataFrame that has run keeps its plan, and with it the time of its query.
stamped = table.selectExpr("unix_micros(current_timestamp()) as now")
assert stamped.collect()[0].now == stamped.toPandas()["now"][0] and is_served(stamped)

observation = Observation()
observed = spark.range(100).observe(observation, F.count("*").alias("rows")).cache()
assert observed.toPandas()["id"].sum() == 4950 and observation.get == {"rows": 100}


def reshaped(batches):
    for batch in batches:
        matrix = batch.column(0).values.to_numpy().reshape(batch.num_rows, -1)
        yield pa.record_batch([[str(matrix.tolist())]], ["text"])


# Spark reads the size of a batch when the query runs, and not when it is written or planned.
pairs = spark.range(0, 4, 1, 1).selectExpr("array(id * 10, id * 10 + 1) as pair").cache()
mapped = pairs.mapInArrow(reshaped, "text string")
assert "ArrowBatches" in plan_of(mapped) and "reshaped" in plan_of(mapped)
spark.conf.set(ROWS, 2)
assert [row.text for row in mapped.collect()] == ["[[0, 1], [10, 11]]", "[[20, 21], [30, 31]]"]
assert [len(batch.column(0).values) for batch in pairs._collect_as_arrow()] == [4, 4]
spark.conf.set(ROWS, 10000)


def sizes_without_limit(is_on):
    """Spark 3 gives an empty partition one empty batch."""
    spark.conf.set("spark.firesteel.arrow", is_on)
    sizes = pairs.where("pair[0] > 99").mapInArrow(
        lambda batches: [pa.record_batch([[str([*map(len, batches)])]], ["text"])], "text string"
    )
    assert ("ArrowBatches" in plan_of(sizes)) == is_on
    spark.conf.set(ROWS, 0)
    try:
        return sizes.collect()
    finally:
        spark.conf.set(ROWS, 10000)


assert sizes_without_limit(False) == sizes_without_limit(True)


class Money:
    def __init__(self, amount):
        self.amount = amount


class MoneyType(T.UserDefinedType):
    @classmethod
    def sqlType(cls):
        return T.DecimalType(9, 2)

    @classmethod
    def module(cls):
        return "builtins"

    def serialize(self, money):
        return money.amount

    def deserialize(self, amount):
        return Money(amount)


sys.modules["builtins"].MoneyType = MoneyType
schema = T.StructType().add("paid", MoneyType()).add("plain", T.DecimalType(9, 2))
stored = spark.range(0, 2, 1, 1).selectExpr("cast(id as decimal(9, 2)) as plain")
payments = stored.select(F.col("plain").alias("paid"), "plain")._jdf.rdd()
jvm_schema = spark._jsparkSession.parseDataType(schema.json())
payments = type(stored)(spark._jsparkSession.createDataFrame(payments, jvm_schema), spark).cache()
paid = payments.toPandas()
assert is_served(payments) and [money.amount for money in paid["paid"]] == [0, 1]
assert paid["plain"].tolist() == [Decimal("0.00"), Decimal("1.00")]


class Labelled(type(table)):
    def __init__(self, label, frame):
        super().__init__(frame._jdf, frame.sparkSession)
        self.label = label


labelled = Labelled("prices", table.select("id", "c7"))
assert is_served(labelled) and labelled.toPandas().equals(table.select("id", "c7").toPandas())
assert labelled.mapInArrow(lambda batches: batches, labelled.schema).count() == 333
with firesteel.cached(labelled) as held:
    assert (type(held), held.label, held.count()) == (Labelled, "prices", 333)

# The limit is 20 MB, and the constants take a few kilobytes while they are encoded.
noise = spark.range(0, 400000, 1, 2).selectExpr("unhex(sha2(string(id), 512)) as bytes")
with pytest.raises(Exception, match=TOO_LARGE) as refusal:
    noise.toPandas()
constants = spark.range(0, 40000, 1, 2).selectExpr("id", "repeat('text', 250) as text").cache()
for large in (constants, constants.select("text")):
    assert is_served(large)
    with pytest.raises(refusal.type, match=TOO_LARGE):
        large.toPandas()
assert len(constants.where("id < 19000").toPandas()) == 19000


def seconds_for(frame):
    mapped = frame.mapInArrow(lambda batches: batches, "id long")
    start = time.perf_counter()
    assert len(mapped.collect()) == 4000 and "ArrowBatches" in plan_of(mapped)
    return time.perf_counter() - start


# One row of each of 4,000 batches takes about as long as it does to pass them all over.
spark.conf.set("spark.sql.inMemoryColumnarStorage.batchSize", 10)
sparse = spark.range(0, 40000, 1, 1).cache()
dense_seconds = seconds_for(sparse.where("id % 40000 < 4000"))
assert seconds_for(sparse.where("id % 10 = 0")) < 5 * dense_seconds + 2

planned = table.select("id").mapInArrow(lambda batches: batches, "id long")
spark.conf.set(ROWS, 2**31 - 1)
table.unpersist()
assert planned.groupBy().sum().first()[0] == sum(range(333))
print("The answers are equal")
