"""Twelve kinds of query, and the columns that each table of the benchmark gives them."""

from __future__ import annotations

KINDS = {
    "count": "select count(*) from t",
    "sum under range filters": "select sum({price} * {share}) from t where {ranges}",
    "decimal sums and averages, few groups": (
        "select {few}, sum({price}), sum({price} * (1 - {share})), avg({price}), avg({share}), "
        "count(*) from t group by 1"
    ),
    "`LIKE '%text%'`": "select count(*) from t where {text} like '%{word}%'",
    "whole rows by one key": "select * from t where {key} = {one_key}",
    "200,000 groups": (
        "select count(*), max(total) from (select {many}, sum({price}) as total from t group by 1)"
    ),
    "groups by two text columns": (
        "select {label}, {few}, count(*), sum({number}) from t group by 1, 2"
    ),
    "`CASE` inside a sum, under `IN`": (
        "select sum(case when {number} > 3 then {price} else 0 end) from t "
        "where {label} in ({one_label}, {other_label})"
    ),
    "counts and extremes of many columns": (
        "select count({text}), min({label}), max({label}), min({time}), max({time}), min({price}), "
        "max({price}), count({number}), max({number}), min({many}) from t"
    ),
    "top ten": "select {key}, {price} from t order by {price} desc, {key} limit 10",
    "join to a tiny table, then group": (
        "select name, count(*), sum({price}) from t join (values ({one_label}, 'one'), "
        "({other_label}, 'other')) tiny (tag, name) on {label} = tag group by 1"
    ),
    "a hash of every column": "select bit_xor(xxhash64(*)) from t",
}
# Those whose processor time is held against DuckDB's.
AGGREGATES = [list(KINDS)[place] for place in (1, 2, 3, 5, 6, 7)]

COLUMNS = {
    "lineitem": {
        "price": "l_extendedprice",
        "share": "l_discount",
        "ranges": "l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01' and "
        "l_discount between 0.05 and 0.07 and l_quantity < 24",
        "few": "l_returnflag",
        "text": "l_comment",
        "word": "express",
        "key": "l_partkey",
        "one_key": "77777",
        "many": "l_partkey",
        "label": "l_shipmode",
        "one_label": "'MAIL'",
        "other_label": "'SHIP'",
        "number": "l_linenumber",
        "time": "l_shipdate",
    },
    "trips": {
        "price": "fare",
        "share": "tip",
        "ranges": "distance between 1 and 5 and passengers < 3 and fare > 4",
        "few": "payment",
        "text": "address",
        "word": "Park",
        "key": "rider",
        "one_key": "4242",
        "many": "rider",
        "label": "zone",
        "one_label": "'Zone 2'",
        "other_label": "'Zone 17'",
        "number": "passengers",
        "time": "started",
    },
    "payments": {
        "price": "amount",
        "share": "fee",
        "ranges": "rate between 0.8 and 1.1 and category < 50 and amount >= 100",
        "few": "status",
        "text": "memo",
        "word": "Merchant 77",
        "key": "account",
        "one_key": "'AC00004242'",
        "many": "account",
        "label": "currency",
        "one_label": "'EUR'",
        "other_label": "'CHF'",
        "number": "category",
        "time": "paid",
    },
}
