"""Runs one hungry query, and prints how far the JVM's resident size grew, in MB."""

import re
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.getOrCreate()
process = Path(f"/proc/{spark._jvm.java.lang.ProcessHandle.current().pid()}")
SUMS = [f"sum(if(item > {bound}, item, 0))" for bound in range(8)]


def numbers(count, *columns):
    return spark.range(0, count, 1, 8).selectExpr("id", *columns)


def kept_in_files(table):
    folder = tempfile.mkdtemp(dir=".")
    table.write.parquet(f"{folder}/table")
    spark.conf.set("spark.firesteel.files.dir", str(Path(folder).resolve() / "cache"))
    spark.conf.set("spark.firesteel.files.minAge", 0)
    read = spark.read.parquet(f"{folder}/table")
    for _ in range(2):
        read.selectExpr("max(size(items))").collect()
    return read


def relabelled(table):
    for step in range(10):
        table = table.selectExpr(
            "id", f"case when id % 11 = {step} then u when id % 97 = 0 then 'x' else u end as u"
        )
    return table.selectExpr("max(u)")


def exploded(table):
    return table.selectExpr("explode(items) as item").selectExpr(*SUMS)


CASES = {
    "groups": (
        lambda: numbers(12_000_000, "xxhash64(id) as key"),
        lambda table: table.groupBy("key").agg(F.sum("id").alias("n")).agg(F.max("n")),
    ),
    "texts": (
        lambda: numbers(3_000_000, "md5(string(id)) as key"),
        lambda table: (
            table.groupBy(F.initcap("key"))
            .agg(F.max("key").alias("n"), F.approx_count_distinct("id").alias("m"))
            .agg(F.max("n"), F.max("m"))
        ),
    ),
    "lists": (
        lambda: numbers(16_000_000),
        lambda table: (
            table.groupBy(F.col("id") % 20)
            .agg(F.size(F.collect_list("id")).alias("n"))
            .agg(F.max("n"))
        ),
    ),
    "ranks": (
        lambda: numbers(8_000_000, "md5(string(id)) as text"),
        lambda table: (
            table.selectExpr("text", "rank() over (partition by id div 2 order by id) as n")
            .where("n = 1")
            .agg(F.max("text"))
        ),
    ),
    "explode": (lambda: numbers(8, "sequence(1, 625000) as items"), exploded),
    "files": (
        lambda: numbers(131_072, "transform(sequence(1, 512), n -> float(sin(id * n))) items"),
        exploded,
    ),
    "choices": (lambda: numbers(320_000, "repeat(md5(string(id)), 3) as u"), relabelled),
    "ors": (
        lambda: numbers(320_000),
        lambda table: (
            table.where(" or ".join(f"id * 3 = {n * 7}" for n in range(5000))).groupBy().count()
        ),
    ),
    "large": (
        lambda: numbers(8, "repeat(string(id), 600000) as text", "sequence(1, 512) as items"),
        lambda table: table.selectExpr("text", "explode(items) as n").selectExpr(
            "sum(hash(concat(text, n)))", "max(length(reverse(concat(n, text))))"
        ),
    ),
}


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", (process / "status").read_text())[1]) >> 10


make, query = CASES[sys.argv[1]]
table = kept_in_files(make()) if sys.argv[1] == "files" else make().cache()
table.count()
planned = query(table)
planned._jdf.queryExecution().executedPlan()
(process / "clear_refs").write_text("5")
before = megabytes("VmRSS")
planned.collect()
print("GROWTH", megabytes("VmHWM") - before)
assert "Native" in planned._jdf.queryExecution().executedPlan().toString()
