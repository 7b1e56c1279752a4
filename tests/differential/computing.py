"""Seeded filters and aggregates for the native scan, as SQL over a table of awkward values.

To test another expression, add a form to `FORMS`. Each `{sort}` in it becomes a smaller expression.
"""

import datetime
import re
from decimal import Decimal

from pyspark.sql import types as T
from schemas import TEXTS, flat_types

WHOLE = ["tinyint", "smallint", "int", "bigint"]
DECIMALS = ["decimal(9,2)", "decimal(18,0)", "decimal(19,4)", "decimal(38,10)"]
# The types of each sort of value.
SORTS = {
    "bool": ["boolean"],
    "whole": WHOLE,
    "decimal": DECIMALS,
    "float": ["float", "double"],
    "text": ["string"],
    "binary": ["binary"],
    "date": ["date"],
    "time": ["timestamp", "timestamp_ntz"],
}
NUMERALS = ["1", " -2.5e1 ", "1.", ".5d", "1e", "0x1p3", "NaN", "-inf", "1 2", "+", "2024-01-01"]
PATTERNS = ["", "%", "_", "a%", "%a", "%b%", "a_", "_%_", "%x_y", "x%x%y", "%é", r"a\\%", "%a%b%"]
LITERALS = {
    "bool": ["true", "false"],
    "whole": ["0", "1", "-1", "2Y", "3", "7L", "127Y", "2147483647", "-9223372036854775807L"],
    "decimal": ["0.00", "0.01", "-0.07", "1.5", "99.995", "1e20BD", "0.0000000005"],
    "float": ["0d", "-0d", "0.25f", "3d", "double('nan')", "float('inf')", "1e308d"],
    "text": [f"'{text}'" for text in TEXTS if text.isprintable()],
    "binary": ["x''", "x'61'", "x'c3'"],
    "date": ["date'2000-03-04'", "date'1582-10-10'", "date'2024-02-29'"],
    "time": ["timestamp'2000-03-04 05:06:07.000008'", "timestamp'2021-11-07 01:30:00'"],
}
CHOICES = ["if({bool}, @, @)", "case when {bool} then @ when {bool} then @ end", "coalesce(@, @)"]
TESTS = ["@ = @", "@ < @", "@ >= #", "@ <= #", "# < @", "@ = #", "@ <> #", "@ <=> @", "@ <=> #"]
TESTS += ["@ is null", "@ in (#, #)", "@ not in (#, null)", f"@ in ({', '.join('#' * 14)})"]
ARITHMETIC = ["@ + @", "@ - @", "@ * @", "@ * {whole}", "@ + #", "try_add(@, @)"]
FORMS = {
    "bool": [
        *["{bool} and {bool}", "{bool} or {bool}", "not {bool}"] * 8,
        *(test.replace("@", f"{{{s}}}").replace("#", f"{{={s}}}") for test in TESTS for s in SORTS),
        *(f"{{text}} like '{pattern}'" for pattern in PATTERNS),
        *(f"{name}({{text}}, {{=text}})" for name in ("startswith", "endswith", "contains")),
        *["{text} ilike 'A%'", "{text} like any ('a%', '_')", "{text} not like all ('%b', 'x%')"],
        *["{text} rlike 'a'", "isnan({float})", "{whole} < {decimal}", "{float} > {decimal}"],
        *["s is null", "boolean({whole})", "{whole} > (select max(c_tinyint) from t)"],
    ],
    "whole": [
        *ARITHMETIC,
        *["@ % @", "@ div @", "pmod(@, 7)", "-@", "abs(@)", "length({text})", "size(a)"],
        *(f"cast({{{sort}}} as {to})" for sort in ("whole", "decimal", "float") for to in WHOLE),
        *(f"{part}({{date}})" for part in ("year", "month", "day", "quarter", "dayofyear")),
        *["dayofweek({date})", "weekday({date})", "datediff({date}, {date})", "int({bool})"],
        *["hour({time})", "minute({time})", "second({time})", "try_cast(@ as tinyint)"],
    ],
    "decimal": [
        *ARITHMETIC * 2,
        *(f"cast({{{sort}}} as {to})" for sort in ("whole", "decimal") for to in DECIMALS),
    ],
    "float": [
        *ARITHMETIC,
        *["@ / @", "{whole} / {whole}", "@ % @", "-@", "float(@)", "float({whole})"],
        *["double({decimal})", "double({text})", "try_cast(c_numeral as double)"],
    ],
    "text": ["upper(@)", "lower(@)", "substr(@, 2)", "substr(@, 1, 2)", "substr(@, 0, 33)"],
    "binary": [],
    "date": ["date({time})", "date_add(@, int({whole}))", "date_sub(@, 3)"],
    "time": [],
}
NUMBERS = ["whole", "decimal", "float"]
FUNCTIONS = [
    *["count(*)", "count(s)", "count({text}, {whole})", "count_if({bool})", "count({float})"],
    *["bool_and({bool})", "bool_or({bool})", "try_sum({whole})", "count(distinct {whole})"],
    *(f"{name}({{{sort}}})" for name in ("sum", "sum", "avg") for sort in NUMBERS),
    *(f"{name}({{{sort}}})" for name in ("min", "max") for sort in SORTS),
    *["stddev({float})", "var_pop({whole})", "variance({decimal})", "stddev_pop({float})"],
]


def column_of(type_name):
    return "c_" + re.sub(r"\W+", "_", type_name).strip("_")


class Table:
    """A column of each type. Some hold only tame values, so the scan hands nothing back."""

    def __init__(self, spark, random):
        self.random = random
        kinds = {kind.simpleString(): (kind, values) for kind, values in flat_types(spark).items()}
        kinds["string"] = (T.StringType(), [*TEXTS, "a%", "ba", "abab"])
        columns = {column_of(name): kinds[name] for names in SORTS.values() for name in names}
        columns["c_numeral"] = (T.StringType(), NUMERALS)
        wild_share, count = random.choice([0, 0, 0.3, 1]), random.choice([1, 40, 300, 300])
        data = {
            name: self.values(kind, values, count, random.random() < wild_share)
            for name, (kind, values) in columns.items()
        }
        fields = [T.StructField(name, kind) for name, (kind, _) in columns.items()]
        parts = [field for field in fields if field.name in ("c_int", "c_string", "c_double")]
        self.schema = T.StructType(fields).add("s", T.StructType(parts))
        self.schema.add("a", T.ArrayType(T.StructType(parts))).add("id", T.LongType(), False)

        def maybe(value):
            return value if random.random() < 0.8 else None

        def struct():
            return maybe(tuple(random.choice(data[part.name]) for part in parts))

        self.rows = [
            (
                *(values[row] for values in data.values()),
                struct(),
                maybe([struct() for _ in range(row % 4)]),
                row,
            )
            for row in range(count)
        ]

    def values(self, kind, edges, count, is_wild):
        random = self.random
        values = [
            random.choice(edges) if is_wild and random.random() < 0.5 else self.tame(kind, edges)
            for _ in range(count)
        ]
        # Then batches differ in their bounds.
        if random.random() < 0.3:
            values.sort()
        null_share = random.choice([0, 0, 0.1, 0.6, 1])
        return [None if random.random() < null_share else value for value in values]

    def tame(self, kind, edges):
        random = self.random
        if isinstance(kind, T.IntegralType):
            return random.choice([-1, 1]) * random.randint(1, 11)
        if isinstance(kind, T.DecimalType):
            return Decimal(random.randint(-999, 9999) * 5).scaleb(-kind.scale)
        if isinstance(kind, T.FractionalType):
            return random.choice([0.25, 3.0, random.gauss(0, 1) * 10 ** random.randint(-3, 5)])
        if isinstance(kind, (T.DateType, T.TimestampType, T.TimestampNTZType)):
            seconds = random.randint(-(10**9), 10**9) // random.choice([1, 10**4])
            time = datetime.datetime(2021, 11, 7, 6) + datetime.timedelta(seconds=seconds)
            return time.date() if isinstance(kind, T.DateType) else time
        return random.choice([edge for edge in edges if isinstance(edge, bool) or edge.isascii()])

    def fill(self, form, depth):
        def part(match):
            sort = match[1].lstrip("=")
            is_literal = sort != match[1]
            return self.random.choice(LITERALS[sort]) if is_literal else self.value(sort, depth)

        return re.sub(r"\{(=?\w+)\}", part, form)

    def value(self, sort, depth):
        random = self.random
        if depth <= 0 or sort != "bool" and random.random() < 0.4:
            columns = [column_of(name) for name in SORTS[sort]]
            fields = [f"s.{name}" for name in columns if name in self.schema["s"].dataType.names]
            return random.choice([*columns * 6, *fields * 2, random.choice(LITERALS[sort])])
        forms = FORMS[sort] if FORMS[sort] and random.random() < 0.85 else CHOICES
        form = random.choice(forms).replace("@", f"{{{sort}}}").replace("#", f"{{={sort}}}")
        return f"({self.fill(form, depth - 1)})"

    def query(self):
        """Of a view `t`. Neither the order of rows nor a choice among equals changes its answer."""
        random = self.random

        def several(make, least, most):
            return [make() for _ in range(random.randint(least, most))]

        def condition():
            return self.value("bool", random.randint(1, 3))

        def anything():
            return self.value(random.choice(list(SORTS)), random.randint(0, 2))

        def function():
            call = self.fill(random.choice(FUNCTIONS), random.randint(0, 2))
            return call + (f" filter (where {condition()})" if random.random() < 0.15 else "")

        where = " and ".join(several(condition, 0, 2)) or "true"
        keys, functions = several(anything, 1, 3), ", ".join(several(function, 1, 5))
        grouped = f"select {', '.join(keys)}, {functions} from t where {where} group by "
        order = (
            f"{keys[0]} {random.choice(['asc', 'desc'])} nulls {random.choice(['first', 'last'])}"
        )
        key = random.choice([column_of(name) for names in SORTS.values() for name in names])
        few = f"(select /*+ coalesce(1) */ {key} as key from t where id % 50 = 3) few"
        # The items of `a` take the place of `s`, and its fields that of their columns.
        fields = self.schema["s"].dataType.names
        kept = [name for name in self.schema.names if name not in ("s", *fields)]
        items = ", ".join([*kept, "item as s", *(f"item.{name}" for name in fields)])
        exploded = f"(select {items} from t lateral view explode(a) as item) items"
        text = random.choice(
            [
                *[f"select id from t where {condition()}"] * 2,
                f"select * from t where {condition()} and {condition()}",
                *[f"select {functions} from t where {where}"] * 2,
                *[grouped + ", ".join(str(place + 1) for place in range(len(keys)))] * 3,
                f"select distinct {', '.join(keys)} from t where {where}",
                f"select id from t where {where} order by {order}, id limit {random.randint(1, 9)}",
                f"select /*+ broadcast(few) */ id from t join {few} on {key} = key",
            ]
        )
        is_exploded = " from t where " in text and " limit " not in text and random.random() < 0.25
        return text.replace(" from t where ", f" from {exploded} where ", is_exploded)
