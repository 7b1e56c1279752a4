"""The queries that analysts write every day, and the shapes of two public benchmarks.

Those at even places may be used for tuning. The others are only ever reported.
"""

from __future__ import annotations


def _by(key: str, measures: str = "count(*), sum(price)") -> str:
    return f"select {key}, {measures} from events group by 1"


def _summed(query: str, column: str = "v") -> str:
    """For a result that is too large to collect."""
    return f"select count(*), sum({column}) from ({query})"


def _top(query: str, order: str = "c desc, 1") -> str:
    return f"{query} order by {order} limit 10"


def _ranked(table: str, key: str, order: str, most: int, column: str) -> str:
    rank = f"row_number() over (partition by {key} order by {order})"
    return _summed(f"select * from (select *, {rank} as n from {table}) where n <= {most}", column)


EVERYDAY = {
    "`count(distinct)` of text": "select count(distinct city) from events",
    "the same, by group": _by("device", "count(distinct city)"),
    "two distinct counts": _by("device", "count(distinct city), count(distinct item)"),
    "200,000 distinct numbers": "select count(distinct user_id) from events",
    "`approx_count_distinct`": _by("country", "approx_count_distinct(session)"),
    "by `date_trunc`": _by("date_trunc('week', ts)"),
    "by `date_format`": _by("date_format(ts, 'yyyy-MM')"),
    "by `window`": "select window.start, count(*), avg(score) from events "
    "group by window(ts, '6 hours')",
    "by `concat`": _by("concat(country, '/', device)"),
    "by `floor`": _by("floor(score / 5)"),
    "by `regexp_extract`": _by("regexp_extract(url, '//([a-z0-9]+)[.]', 1)"),
    "`rlike` on free text": "select count(*) from events where title rlike 'm[a-f]+7 .*z'",
    "by `trim`, `replace` and `split`": _by("split(replace(trim(tags), '_', '-'), ',')[0]"),
    "a decimal quotient": _by("device", "round(avg(price / quantity), 4)"),
    "`log`, `sqrt` and `greatest`": _by("device", "avg(ln(millis) + sqrt(greatest(score, 10)))"),
    "`percentile_approx`": _by("device", "percentile_approx(score, 0.9)"),
    "`median`": _by("device", "median(millis)"),
    "`corr`": _by("country", "corr(score, millis)"),
    "`max_by`": _by("country", "max_by(city, id)"),
    "`collect_set`, 4,000 groups": _summed(_by("city", "size(collect_set(country)) as v")),
    "`collect_list`": _summed(_by("item", "size(collect_list(quantity)) as v")),
    "`rollup`": "select country, device, count(*), sum(price) from events "
    "group by rollup(country, device)",
    "extremes of 200,000 groups": _summed(_by("user_id", "min(ts), max(millis) as v")),
    "the ten largest of 200,000 groups": _top(_by("user_id", "sum(price) as c")),
    "`row_number() <= 3`": _ranked("events", "city", "score desc, id", 3, "id"),
    "a join to 200,000 rows, then a group": "select segment, count(*), sum(price) "
    "from events join users using (user_id) group by 1",
    "two joins, then a group": "select category, segment, sum(price) from events "
    "join items using (item) join users using (user_id) where age < 30 group by 1, 2",
    "a left join, then a group": "select brand, count(*), avg(score) "
    "from events left join items using (item) group by 1",
    "a group on 200,000 rows": "select segment, avg(age) from users group by 1",
    "one row of 2,500": "select * from items where item = 77",
    "`pivot`": "select * from (select country, device, price from events) "
    "pivot (sum(price) for device in ('phone', 'desktop', 'tv'))",
    "the latest row of each user": _ranked("events", "user_id", "ts desc, id", 1, "id"),
    "a function with no kernel, on numbers": _by("device", "sum(exp(score / 100))"),
    "a function with no kernel, on text": _by("initcap(parse_url(url, 'HOST'))"),
    "a count of words": _top(
        "select word, count(*) as c from (select explode(split(phrase, ' ')) as word from events) "
        "group by 1"
    ),
    "`CASE` and `round`": _by(
        "case when score < 20 then 'low' when score < 80 then 'middle' else 'high' end",
        "sum(round(score * quantity, 1))",
    ),
}

_SIX = "id1, id2, id3, id4, id5, id6"
H2O = {
    "sum by one key": "select id1, sum(v1) from x group by 1",
    "sum by two keys": _summed("select id1, id2, sum(v1) as v from x group by 1, 2"),
    "sum and mean, many groups": _summed("select id3, sum(v1) + avg(v3) as v from x group by 1"),
    "three means": "select id4, avg(v1), avg(v2), avg(v3) from x group by 1",
    "three sums, many groups": _summed(
        "select id6, sum(v1) + sum(v2) + sum(v3) as v from x group by 1"
    ),
    "median and deviation": _summed(
        "select id4, id5, median(v3) + stddev(v3) as v from x group by 1, 2"
    ),
    "range, many groups": _summed("select id3, max(v1) - min(v2) as v from x group by 1"),
    "the two largest of each group": _ranked("x", "id6", "v3 desc", 2, "v3"),
    "a squared correlation": _summed(
        "select id2, id4, pow(corr(v1, v2), 2) as v from x group by 1, 2"
    ),
    "a group for each row": _summed(f"select sum(v3) + count(*) as v from x group by {_SIX}"),
}

_SEARCHES = "from events where phrase <> ''"
CLICKBENCH = {
    "sums with no key": "select sum(quantity), count(*), avg(width) from events",
    "counts under a filter": "select quantity, count(*) from events where is_new group by 1",
    "distinct users by region": _top(_by("country", "count(distinct user_id) as c")),
    "top phrases": _top(f"select phrase, count(*) as c {_SEARCHES} group by 1"),
    "distinct users by phrase": _top(
        f"select phrase, count(distinct user_id) as c {_SEARCHES} group by 1"
    ),
    "top pairs": _top(
        "select user_id, phrase, count(*) as c from events group by 1, 2", "c desc, 1, 2"
    ),
    "top URLs": _top(_by("url", "count(*) as c")),
    "`LIKE`, then groups": _top(
        f"select phrase, min(url), count(*) as c {_SEARCHES} and url like '%m7%' group by 1"
    ),
    "whole rows, earliest first": _top("select * from events where url like '%m7%'", "ts, id"),
    "mean lengths": _top(_by("item", "avg(length(url)) as c") + " having count(*) > 10000"),
    "hosts by a regular expression": _top(
        _by("regexp_replace(url, '^https?://(?:www[.])?([^/]+)/.*$', '$1')", "count(*) as c")
    ),
    "thirty sums": f"select {', '.join(f'sum(width + {n})' for n in range(30))} from events",
    "keys computed from one": _top(
        "select millis, millis - 1, millis - 2, count(*) as c from events group by 1, 2, 3"
    ),
    "a month's minutes": _top(
        "select date_trunc('minute', ts), count(*) as c from events "
        "where day between '2024-07-01' and '2024-07-31' and not is_new group by 1"
    ),
}

QUERIES = {**EVERYDAY, **H2O, **CLICKBENCH}

# Spark computes a part of these, or finishes them, so their processor time is not held to DuckDB's.
NOT_WHOLLY_NATIVE = ["date_format", "ln(", "percentile", "median", "collect_", "exp(", "initcap"]
NOT_WHOLLY_NATIVE += ["explode", "pivot", " join ", "from users", "from items"]

# Where DuckDB spells the same thing otherwise.
FOR_DUCKDB = {
    "window.start, count(*), avg(score) from events group by window(ts, '6 hours')": (
        "time_bucket(interval 6 hours, ts), count(*), avg(score) from events group by 1"
    ),
    "title rlike 'm[a-f]+7 .*z'": "regexp_matches(title, 'm[a-f]+7 .*z')",
    "',')[0]": "',')[1]",
    "'$1'": r"'\1'",
}
