"""The plans below a cache. To test another, add a function to `SOURCES` or `STEPS`.

Each keeps a column `id`. A step may also have the frames on its way cached, by `case.cache`.
"""

import pandas as pd
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions as F
from pyspark.sql.types import LongType

SOURCES = []
STEPS = []


def listed_in(functions, weight=1):
    def add(function):
        functions.extend([function] * weight)
        return function

    return add


@F.udf(LongType())
def python_double(number):
    return None if number is None else number * 2


def pandas_function(body, kind):
    def on_series(series: pd.Series) -> pd.Series:
        return body(series)

    return F.pandas_udf(on_series, kind)


@listed_in(SOURCES, weight=2)
def rows(case, frame):
    return frame


@listed_in(SOURCES, weight=2)
def files(case, frame):
    name = case.random.choice(["parquet", "parquet", "orc"])
    stored = frame.select([field.name for field in frame.schema if "void" not in field.json()])
    path = case.new_path()
    # ORC cannot write every nested type, and reads some others back as another.
    if name == "orc" and any(part in stored.schema.json() for part in ("udt", "interval", "ntz")):
        name = "parquet"
    stored.write.format(name).save(path)
    case.files = case.spark.read.format(name).load(path)
    return case.files


@listed_in(STEPS)
def some_rows(case, frame):
    return frame.where(F.col("id") % 5 != case.random.randrange(5))


@listed_in(STEPS)
def added_column(case, frame):
    sparse = F.when(F.col("id") % 2 == 0, F.col("id") + 1)
    options = [F.lit(None), F.array(sparse), F.create_map(F.lit("a"), sparse)]
    options += [F.struct(F.array(sparse).alias("a")), F.expr("make_interval(0, 0, 0, id % 3)")]
    options += [array_to_vector(F.array(F.col("id") / 2))]
    if case.spark.version >= "4":
        options += [F.parse_json(sparse.cast("string"))]
    return frame.withColumn(case.new_name(), case.random.choice(options))


@listed_in(SOURCES)
@listed_in(STEPS)
def sparse_numbers(case, frame):
    """A null beside distinct numbers, with no other type that could rule out vectors."""
    sparse = "if(id % 2 = 0, id + 1, null)"
    shapes = [f"array({sparse})", f"map('a', {sparse})", f"struct(array({sparse}) as a)"]
    return frame.select("id", F.expr(case.random.choice(shapes)).alias(case.new_name()))


@listed_in(STEPS)
def shuffle(case, frame):
    return case.random.choice(
        [frame.repartition(2), frame.repartition(2, "id"), frame.repartition(1), frame.sort("id")]
    )


@listed_in(STEPS)
def coalesce(case, frame):
    return frame.coalesce(1)


@listed_in(STEPS)
def union(case, frame):
    """Spark may join up the partitions of branches that are partitioned alike."""
    shape = case.random.choice(
        [lambda part: part, lambda part: part.coalesce(1), lambda part: part.repartition(2, "id")]
    )
    if case.random.random() < 0.5:
        frame = frame.select("id", *case.random.sample(frame.columns[1:], len(frame.columns) > 1))
    branches = [shape(frame.where(F.col("id") % 2 == side)) for side in (0, 1)]
    for branch in branches[: case.random.choice([0, 1, 2, 2, 2])]:
        case.cache(branch)
    return branches[0].union(branches[1])


@listed_in(STEPS)
def join(case, frame):
    other = case.spark.range(0, 120, 3, 2).withColumn(case.new_name(), F.col("id") * 7)
    if case.random.random() < 0.3:
        case.cache(other)
    return frame.join(other, "id", case.random.choice(["inner", "left", "full", "left_anti"]))


@listed_in(STEPS)
def python_column(case, frame):
    function = case.random.choice([python_double, pandas_function(lambda ids: ids * 2, "long")])
    return frame.withColumn(case.new_name(), function("id"))


@listed_in(STEPS)
def inner_cache(case, frame):
    case.cache(frame)
    return frame.select("id", *reversed(frame.columns[1:]))
