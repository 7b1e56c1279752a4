"""Seeded filters and aggregates for the native scan, as SQL over a table of awkward values.

To test another expression, add a form to `FORMS`. Each `{sort}` in it becomes a smaller expression.
Each table also draws a few functions from Spark's registry.
"""

import datetime
import re
from decimal import Decimal

import registry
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
NUMERALS += ["-0", "007", "128", "-1.5", "0.125", "9" * 19, "2023-02-29", "2024-1-1", "0000-01-01"]
REGEXES = [
    "a",
    "^a.?$",
    "(a|b)(x+)?",
    "[^a]",
    r"\\w\\b",
    "(?i)A[b-y]*",
    "(ab)+",
    "x{2,31}?y",
    "",
    "(b*)",
]
UNITS = ["year", "quarter", "mm", "week", "day", "hour", "minute", "second", "millisecond", "era"]
FORMATS = ["yyyy-MM", "EEE d", "yyyy-MM-dd HH", "h:mm a", "ss", "SSS", "D XXX"]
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
CHOICES += ["greatest(@, @)", "least(@, @, #)", "nullif(@, #)", "named_struct('x', @, 'y', id).x"]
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
        *(f"{{text}} rlike '{pattern}'" for pattern in REGEXES),
        *[
            "s.c_int is not null and 10 / coalesce(s.c_int, 0) > 1",
            "a[0] is null",
            "array_contains(a.c_int, 1)",
            "a.c_int is null",
        ],
        *["s is null", "boolean({whole})", "{whole} > (select max(c_tinyint) from t)"],
    ],
    "whole": [
        *ARITHMETIC,
        *["@ % @", "@ div @", "pmod(@, 7)", "-@", "abs(@)", "length({text})", "size(a)"],
        *(f"cast({{{sort}}} as {to})" for sort in ("whole", "decimal", "float") for to in WHOLE),
        *(f"{part}({{date}})" for part in ("year", "month", "day", "quarter", "dayofyear")),
        *["dayofweek({date})", "weekday({date})", "datediff({date}, {date})", "int({bool})"],
        *["hour({time})", "minute({time})", "second({time})", "try_cast(@ as tinyint)"],
        *["floor({float})", "ceil({float})", "round(@, -1)", "bround(@, -1)", "@ & @", "@ | @ ^ 5"],
        *(f"{name}({{{sort}}}, {{text}})" for name in ("hash", "xxhash64") for sort in SORTS),
        *["instr({text}, 'b')", "octet_length({text})", "bigint({time})", "unix_timestamp({time})"],
        *[
            "int(c_numeral)",
            "try_cast(c_numeral as tinyint)",
            "a[int(@ % 4)].c_int",
            "get(a.c_int, 1)",
        ],
        *["bigint(try_divide(@, @)) + 1", "size(split({text}, 'a'))", "element_at(a, 2).c_int"],
    ],
    "decimal": [
        *ARITHMETIC * 2,
        *(f"cast({{{sort}}} as {to})" for sort in ("whole", "decimal", "float") for to in DECIMALS),
        *[
            "@ / @",
            "@ / {whole}",
            "try_divide(@, #)",
            "@ / 3",
            "-@",
            "abs(@)",
            "floor(@)",
            "ceil(@)",
        ],
        *[
            "round(@, 1)",
            "bround(@, 1)",
            "round(@, -2)",
            "round(@, 12)",
            "cast(c_numeral as decimal(9,2))",
        ],
    ],
    "float": [
        *ARITHMETIC,
        *["@ / @", "{whole} / {whole}", "@ % @", "-@", "float(@)", "float({whole})"],
        *["double({decimal})", "double({text})", "try_cast(c_numeral as double)"],
        *[
            "round(@, 1)",
            "bround(@, 1)",
            "round(@)",
            "round(@, -1)",
            "sqrt(@)",
            "abs(@)",
            "rint(@)",
            "ln(@)",
        ],
    ],
    "text": [
        *["upper(@)", "lower(@)", "substr(@, 2)", "substr(@, 1, 2)", "substr(@, 0, 33)"],
        *["substr(@, -2)", "substr(@, -3, 2)", "right(@, 1)", "trim(@)", "ltrim(concat(' ', @))"],
        *["concat(@, @)", "concat_ws('-', @, #, @)", "replace(@, 'a', 'éé')", "string({whole})"],
        *["split(@, 'b')[1]", "get(split(@, 'x'), 0)", "split_part(@, 'a', 2)", "initcap(@)"],
        *(f"regexp_extract(@, '{pattern}', {int('(a' in pattern)})" for pattern in REGEXES),
        *(f"regexp_replace(@, '{pattern}', '<$0>')" for pattern in REGEXES),
        *(f"date_format({{time}}, '{pattern}')" for pattern in FORMATS),
    ],
    "binary": [],
    "date": [
        *["date({time})", "date_add(@, int({whole}))", "date_sub(@, 3)", "date(c_numeral)"],
        *(f"trunc(@, '{unit}')" for unit in UNITS[:5]),
    ],
    "time": [
        *(f"date_trunc('{unit}', @)" for unit in UNITS),
        *["timestamp({date})", "cast(@ as timestamp_ntz)", "timestamp_seconds(c_int)"],
    ],
}
NUMBERS = ["whole", "decimal", "float"]
ONE_ARGUMENT = ["approx_count_distinct", "first", "last", "collect_set", "collect_list"]
FUNCTIONS = [
    *["count(*)", "count(s)", "count({text}, {whole})", "count_if({bool})", "count({float})"],
    *["bool_and({bool})", "bool_or({bool})", "try_sum({whole})", "count(distinct {whole})"],
    *(f"{name}({{{sort}}})" for name in ("sum", "sum", "avg") for sort in NUMBERS),
    *(f"{name}({{{sort}}})" for name in ("min", "max") for sort in SORTS),
    *["stddev({float})", "var_pop({whole})", "variance({decimal})", "stddev_pop({float})"],
    *[
        "corr({float}, {whole})",
        "covar_samp({float}, {float})",
        "kurtosis({float})",
        "skewness({whole})",
    ],
    *["bit_xor({whole})", "bit_and({whole})", "first(s)", "last(a, true)", "max_by(s, {decimal})"],
    *["count(distinct {text})", "sum(distinct {decimal})", "median({whole})", "mode({text})"],
    *["percentile({float}, array(0.1, 0.9))", "percentile_approx({whole}, 0.5)", "collect_list(s)"],
    *["sum({time} - {time})", "percentile_disc(0.3) within group (order by {decimal})"],
    *(f"{name}({{{sort}}})" for name in ONE_ARGUMENT for sort in SORTS),
    *(f"{name}({{text}}, {{{sort}}})" for name in ("min_by", "max_by") for sort in SORTS),
]


def column_of(type_name):
    return "c_" + re.sub(r"\W+", "_", type_name).strip("_")


class Table:
    """A column of each type. Some hold only tame values, so that no row is unusual."""

    def __init__(self, spark, random):
        self.random = random
        self.drawn = {sort: [] for sort in [*SORTS, "aggregate"]}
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

    def draw_functions(self, spark):
        """Call once the view `t` is there."""
        for is_aggregate in [True] * 2 + [False] * 10:
            found = registry.draw(spark, self.random, lambda form: self.fill(form, 0), is_aggregate)
            if found:
                self.drawn["aggregate" if is_aggregate else found[1]].append(found[0])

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
        if self.drawn[sort] and random.random() < 0.25:
            return self.fill(random.choice(self.drawn[sort]), depth - 1)
        forms = FORMS[sort] if FORMS[sort] and random.random() < 0.85 else CHOICES
        form = random.choice(forms).replace("@", f"{{{sort}}}").replace("#", f"{{={sort}}}")
        return f"({self.fill(form, depth - 1)})"

    def join(self, functions, where):
        """To some rows of the same table, whose keys may be null, NaN or repeated."""
        random = self.random
        columns = [column_of(name) for names in SORTS.values() for name in names]
        keys = random.sample([*columns, "id % 7", "id"], random.choice([1, 1, 2, 3]))
        chosen = random.choice(["id % 9 = 3", "id % 9 = 3", "id < 0", "id < 60"])
        named = "".join(f"{key} as k{place}, " for place, key in enumerate(keys))
        few = f"(select {named}id as n, c_string as label, s as part from t where {chosen}) few"
        tests = [f"{key} = k{place}" for place, key in enumerate(keys)]
        extra = [
            "n < id",
            "label <> c_string",
            "10 / (n - id + 9) > 0",
            "initcap(label) >= c_string",
        ]
        on = " and ".join(tests + random.sample(extra, random.choice([0, 1, 1])))
        kind = random.choice(["inner", "inner", "left", "left", "left semi", "left anti", "exists"])
        if kind == "exists":
            matches = f"select /*+ broadcast(few) */ 1 from {few} where {on}"
            rows = f"t where id % 5 = 0 or exists ({matches})"
        else:
            again = "join (select id % 4 as m, id as o from t where id < 6) more on m = id % 5"
            rows = f"t {kind} join {few} on {on} {again * (random.random() < 0.3)} where {where}"
        added = "label, part.c_int" if kind in ("inner", "left") else "c_boolean, id % 2"
        hint = "/*+ broadcast(few, more) */"
        return random.choice(
            [
                f"select {hint} id, {added} from {rows}",
                f"select {hint} {added}, {functions} from {rows} group by 1, 2",
            ]
        )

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
            call = self.fill(
                random.choice(FUNCTIONS + self.drawn["aggregate"] * 8), random.randint(0, 2)
            )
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
        explode = random.choice(["explode(a) as", "outer explode(a) as", "posexplode(a) as n,"])
        explode = explode.replace("(a)", random.choice(["(a)", "(a)", "(reverse(a))"]))
        exploded = f"(select {items} from t lateral view {explode} item) items"
        # Columns that are used twice stay in a projection of their own.
        changed = [*self.schema.names]
        for sort in random.sample(list(SORTS), 2):
            type_name = random.choice(SORTS[sort])
            value = f"cast({self.value(sort, 2)} as {type_name})"
            changed[changed.index(column_of(type_name))] = f"{value} as {column_of(type_name)}"
        projected = f"(select {', '.join(changed)} from t) projected"
        named = ", ".join(f"{key} as k{place}" for place, key in enumerate(keys))
        sets = random.choice(["rollup", "cube"]) + "(c_boolean, c_string, c_tinyint)"
        rank = random.choice(["row_number()", "rank()", "dense_rank()"])
        ranked = f"{rank} over (partition by {keys[-1]} order by {order}{', id' * ('row' in rank)})"
        window = random.choice(["'1 day'", "'3 hours', '1 hour'", "'5 hours', '2 hours', '1 hour'"])
        text = random.choice(
            [
                *[f"select id from t where {condition()}"] * 2,
                f"select * from t where {condition()} and {condition()}",
                f"select id, {named} from t where {where}",
                *[f"select {functions} from t where {where}"] * 2,
                *[grouped + ", ".join(str(place + 1) for place in range(len(keys)))] * 4,
                f"select distinct {', '.join(keys)} from t where {where}",
                f"select grouping_id(), {functions} from t where {where} group by {sets}",
                f"select window, {functions} from t where {where} "
                f"group by window(c_timestamp, {window})",
                f"select * from (select {named}, c_tinyint, c_int from t where {where}) "
                "pivot (sum(c_int) for c_tinyint in (1, 2, -3))",
                f"select id from t where {where} order by {order}, id limit {random.randint(1, 9)}",
                f"select * from (select id, s, {ranked} as n from t where {where}) where n <= 2",
                f"select count(*), sum(counted({self.value('whole', 1)})) from t where {where}",
                f"select {functions} from t where {condition()} and counted(id) % 3 = 0",
                f"select /*+ broadcast(few) */ id from t join {few} on {key} = key",
                *[self.join(functions, where)] * 3,
            ]
        )
        sources = ["t"] * 3 + [exploded] * (" limit " not in text) + [projected]
        return text.replace(" from t where ", f" from {random.choice(sources)} where ", 1)
