"""The queries above a cache. To test another, add a function to `QUERIES`, or a text to `WHOLE`.

A query's answer must not depend on the order of rows. One that Spark refuses is passed over.
"""

from plans import listed_in, pandas_function, python_double
from pyspark.sql import functions as F
from pyspark.sql import types as T

QUERIES = []
ARROW_BATCH = 7

# Expressions of a value `{}`, by the start of its type's name.
WHOLE = {
    "": ["{}", "hash({})", "cast({} as string)", "to_json(struct({}))", "to_xml(struct({}))"],
    "array": [
        "map_values(map_from_arrays(array(1), slice({}, 1, 1)))",
        "map_values(map_from_arrays(sequence(1, size({0})), {0}))",
        "reverse({})",
        "array_compact({})",
        "arrays_zip({0}, {0})",
        "transform({}, item -> item is null)",
        "concat({0}, {0})",
        "array_contains({0}, try_element_at({0}, 1))",
        "size({})",
    ],
    "map": ["map_values({})", "map_entries({})", "map_filter({}, (k, v) -> v is null)", "size({})"],
    "struct": ["to_xml({})", "to_csv({})"],
}


def any_part(case, frame):
    """A column or something inside one, as an expression and its type."""
    random = case.random
    field = random.choice(frame.schema.fields[1:] or frame.schema.fields)
    text, kind = field.name, field.dataType
    while random.random() < 0.4:
        if isinstance(kind, T.StructType):
            inner = random.choice(kind.fields)
            text, kind = f"{text}.{inner.name}", inner.dataType
        elif isinstance(kind, T.ArrayType):
            text, kind = f"get({text}, {random.randrange(2)})", kind.elementType
        elif isinstance(kind, T.MapType):
            key = "'a'" if isinstance(kind.keyType, T.StringType) else "0"
            text, kind = f"{text}[{key}]", kind.valueType
    return text, kind


def any_expression(case, frame):
    return expression_of(case, *any_part(case, frame))


def expression_of(case, text, kind):
    special = WHOLE.get(kind.typeName(), [])
    if case.spark.version < "4":  # It prints the addresses of nested values.
        special = [text for text in special if "to_csv" not in text]
    return F.expr(case.random.choice(WHOLE[""] + special * 2).format(text))


def any_condition(case, frame):
    random = case.random
    text, kind = any_part(case, frame)
    column = F.expr(text)
    values = case.table.values.get(kind) if isinstance(kind, T.AtomicType) else None
    if values is None:
        return random.choice([column.isNull(), column.isNotNull(), F.col("id") < 40])
    one, other = (F.lit(random.choice(values)).cast(kind) for _ in range(2))
    options = [column == one, column.eqNullSafe(one), column < one, column >= one, column != one]
    options += [column.isin(one, other), column.between(one, other), column.isNull()]
    if isinstance(kind, T.StringType):
        options += [column.startswith(one), column.endswith(one), column.contains(one)]
    return random.choice(options)


def maybe_filtered(case, frame):
    if case.random.random() < 0.5:
        return frame
    one, other = any_condition(case, frame), any_condition(case, frame)
    return frame.where(case.random.choice([one, one & other, one | ~other]))


@listed_in(QUERIES)
def everything(case, frame):
    return maybe_filtered(case, frame).select("*")


@listed_in(QUERIES)
def count(case, frame):
    return maybe_filtered(case, frame).groupBy().count()


@listed_in(QUERIES)
def parts(case, frame):
    return maybe_filtered(case, frame).selectExpr("id", *(any_part(case, frame)[0] for _ in "ab"))


@listed_in(QUERIES)
def expressions(case, frame):
    return maybe_filtered(case, frame).select("id", any_expression(case, frame))


@listed_in(QUERIES)
def groups(case, frame):
    """Without the keys, since under a collation any of the equal values may stand for one."""
    key = case.random.choice([F.expr(any_part(case, frame)[0]), any_expression(case, frame)])
    grouped = maybe_filtered(case, frame).groupBy(key.alias("key"))
    return grouped.agg(F.count("*"), F.sum("id")).drop("key")


def part_groups(case, frame):
    key, counted = (any_part(case, frame)[0] for _ in "ab")
    grouped = maybe_filtered(case, frame).groupBy(F.expr(key).alias("key"))
    return grouped.agg(F.count("*"), F.expr(f"count({counted})"), F.sum("id")).drop("key")


@listed_in(QUERIES, weight=3)
def whole_values(case, frame):
    """Nested values as a whole, which Spark copies, hashes and prints by code for each type."""
    nested = [field for field in frame.schema if field.dataType.typeName() in WHOLE]
    field = case.random.choice(nested or frame.schema.fields)
    whole = case.random.choice([F.col(field.name), expression_of(case, field.name, field.dataType)])
    counted = frame.groupBy(whole.alias("key")).count().drop("key")
    return case.random.choice([counted, counted, frame.select("id", whole)])


@listed_in(QUERIES)
def aggregates(case, frame):
    text, _ = any_part(case, frame)
    columns = [f"count({text})", f"count(distinct {text})", f"max_by({text}, id)"]
    return maybe_filtered(case, frame).selectExpr("max(id)", case.random.choice(columns))


@listed_in(QUERIES, weight=2)
def exploded(case, frame):
    tries = [any_part(case, frame) for _ in range(9)]
    text, _ = max(tries, key=lambda part: isinstance(part[1], (T.ArrayType, T.MapType)))
    function = case.random.choice(["explode", "explode", "explode_outer", "posexplode_outer"])
    items = maybe_filtered(case, frame).selectExpr("id", f"{function}({text})")
    return case.random.choice([everything, parts, groups, part_groups, part_groups])(case, items)


@listed_in(QUERIES)
def joined(case, frame):
    other = maybe_filtered(case, frame).selectExpr("id + 1 as id", f"{any_part(case, frame)[0]} x")
    return frame.join(other, "id", case.random.choice(["inner", "left", "left_semi"]))


@listed_in(QUERIES)
def united(case, frame):
    return frame.union(case.random.choice([frame, maybe_filtered(case, frame)]))


@listed_in(QUERIES)
def ranked(case, frame):
    first = maybe_filtered(case, frame).orderBy(F.desc("id")).limit(7)
    previous = F.expr(f"lag({any_part(case, frame)[0]}) over (partition by id % 3 order by id)")
    return case.random.choice([first, frame.select("id", previous)])


@listed_in(QUERIES)
def python_functions(case, frame):
    is_small = pandas_function(lambda ids: ids * 0 + (len(ids) <= ARROW_BATCH), "long")
    if case.files is not None:  # Spark's own scans give batches of their own size.
        is_small = pandas_function(lambda ids: ids + 1, "long")
    return frame.withColumn("python", case.random.choice([python_double, is_small, is_small])("id"))
