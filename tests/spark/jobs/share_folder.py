"""Queries some tables at random through the file cache, and prints a line for each right answer."""

import random
import sys

from pyspark.sql import SparkSession

import firesteel

spark = SparkSession.builder.getOrCreate()
paths = sys.argv[1:]
COLUMNS = ["id", "text", "number"]


def checksum(path, column):
    table = spark.read.schema("id long, text string, number long").format(path.split(".")[-1])
    return table.load(path).selectExpr(f"sum(hash({column}))", f"max({column})").first()


def expected(path, column):
    with open(f"{path}-{column}") as file:
        return file.read()


if spark.conf.get("spark.firesteel.files.dir", "") == "":
    for seed, path in enumerate(paths):
        values = ["id", f"md5(string(id + {seed})) as text", f"xxhash64(id, {seed}) as number"]
        rows = spark.range(0, 120000, 1, 2).selectExpr(*values)
        rows.write.format(path.split(".")[-1]).save(path)
        for column in COLUMNS:
            with open(f"{path}-{column}", "w") as file:
                file.write(str(checksum(path, column)))
    sys.exit()

while True:
    # The favourites change, so entries are evicted all the time.
    favourites = random.sample(paths, 2)
    for path, column in [(random.choice(favourites), random.choice(COLUMNS)) for _ in range(15)]:
        is_right = str(checksum(path, column)) == expected(path, column)
        hits = sum(row["hits"] for row in firesteel.report(spark).to_dict()["files"])
        print(f"RIGHT {hits}" if is_right else f"WRONG {path} {column}", flush=True)
