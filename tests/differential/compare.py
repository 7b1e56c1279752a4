"""The differential test of DataFrames: a cached answer must equal the uncached one.

A seed chooses the schema, the data, the settings, the plan to cache and the queries above it.
FIRESTEEL_FIRST_SEED, FIRESTEEL_SEEDS and FIRESTEEL_FUZZ_MINUTES choose the seeds.
The argument is `plans`, for any type and any neighbour, `computing`, for the native scan, `files`,
for the file cache, `arrow`, for the way into Python, `readers`, for a cache as it fills,
`packs`, for many partitions and joins on a cluster, `sessions`, for automatic caching, or `iceberg`
or `delta`, for such tables in the file cache.
"""

import itertools
import logging
import os
import re
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from random import Random

import computing
import later
from handover import check_arrow
from moments import Moments
from packs import check_packs
from plans import SOURCES, STEPS
from py4j.protocol import Py4JJavaError
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from queries import ARROW_BATCH, QUERIES
from readers import check_readers
from schemas import Table
from sessions import check_sessions
from sources import Source
from tables import DeltaTable, IcebergTable

QUICK_SEEDS = 8
FEW_QUICK_SEEDS = 2
SLOW_CHECKS = ["packs", "sessions", "iceberg", "delta"]
QUERIES_PER_SEED = 8
V1_SOURCES = "spark.sql.sources.useV1SourceList"
SETTINGS = {
    "spark.sql.adaptive.enabled": [True, True, False],
    "spark.sql.codegen.wholeStage": [True, True, True, False],
    "spark.sql.codegen.factoryMode": ["FALLBACK"] * 5 + ["NO_CODEGEN"],
    "spark.sql.ansi.enabled": [False, False, True],
    "spark.sql.autoBroadcastJoinThreshold": ["10m", -1],
    "spark.sql.inMemoryColumnarStorage.batchSize": [1, 7, 50, 10000],
    V1_SOURCES: ["parquet,orc", "parquet,orc", ""],
    "spark.sql.execution.arrow.maxRecordsPerBatch": [ARROW_BATCH],
    "spark.sql.legacy.allowHashOnMapType": [True],
    "spark.sql.shuffle.partitions": [2],
}
# Spark misreads nulls in its own nested vectors, so the uncached answer must come from rows.
NESTED_VECTORS = [f"spark.sql.{f}.enableNestedColumnVectorizedReader" for f in ("parquet", "orc")]
PRUNING = "spark.sql.inMemoryColumnarStorage.partitionPruning"
COMPUTING_QUERIES_PER_SEED = 12
COMPUTING_SETTINGS = {
    "spark.sql.adaptive.enabled": [True, True, False],
    "spark.sql.ansi.enabled": [False, True],
    "spark.sql.inMemoryColumnarStorage.batchSize": [1, 7, 50, 10000],
    PRUNING: [True, True, False],
    "spark.sql.decimalOperations.allowPrecisionLoss": [True, True, False],
    "spark.sql.session.timeZone": ["UTC", "America/New_York", "Asia/Kathmandu"],
    "spark.sql.shuffle.partitions": [2],
    "spark.sql.codegen.factoryMode": ["FALLBACK"] * 7 + ["NO_CODEGEN"],
    # Spark's sorts would change the order of a group's rows, which lists and sums of floats show.
    "spark.sql.objectHashAggregate.sortBased.fallbackThreshold": [1_000_000],
    "spark.sql.sort.enableRadixSort": [False],
}
FILES_QUERIES_PER_SEED = 5
TABLE_QUERIES_PER_SEED = 24
FILES_SETTINGS = {
    **COMPUTING_SETTINGS,
    "spark.sql.files.maxPartitionBytes": ["128m", "128m", "20k"],
    "spark.sql.codegen.wholeStage": [True] * 5 + [False],
    "spark.sql.parquet.enableVectorizedReader": [True, True, False],
    "spark.sql.csv.parser.columnPruning.enabled": [True, True, False],
    "spark.firesteel.files.minAge": [0],
    **{f"spark.sql.parquet.{t}RebaseModeInWrite": ["CORRECTED"] for t in ("datetime", "int96")},
    **{key: [False] for key in NESTED_VECTORS},
}
LEVELS = [StorageLevel.MEMORY_AND_DISK_DESER] * 3 + [StorageLevel.DISK_ONLY]
REFUSALS = (PySparkException, Py4JJavaError)


class Case:
    def __init__(self, spark, seed, directory):
        self.spark = spark
        self.random = Random(seed)
        self.directory = directory
        self.numbers = itertools.count()
        self.caches = []
        self.files = None
        self.settings = {key: self.random.choice(options) for key, options in SETTINGS.items()}
        self.table = Table(spark, self.random)

    def new_name(self):
        return f"added{next(self.numbers)}"

    def new_path(self):
        return f"{self.directory}/{self.new_name()}"

    def cache(self, frame):
        self.caches.append(frame)

    def plan(self):
        partitions = self.spark.sparkContext.parallelize(self.table.rows, self.random.randint(1, 2))
        frame = self.spark.createDataFrame(partitions, self.table.schema).localCheckpoint()
        steps = self.random.choices(STEPS, k=self.random.choice([0, 1, 1, 2, 3]))
        for step in [self.random.choice(SOURCES), *steps]:
            frame = step(self, frame)
        self.cache(frame)
        return frame


def use_nested_vectors(case, answers):
    """Unless Spark cannot read the files or run a plan that way, even with nothing cached."""
    for key in NESTED_VECTORS:
        case.spark.conf.set(key, True)
    try:
        for frame in [case.files, *case.caches]:
            answers.textOf(frame.select("*")._jdf)
    except REFUSALS:
        for key in NESTED_VECTORS:
            case.spark.conf.set(key, False)


def check_plans(spark, seed, directory, counts):
    """Returns the differences."""
    case, answers = Case(spark, seed, directory), spark._jvm.dev.firesteel.sql.Answers
    for key, value in {**case.settings, **dict.fromkeys(NESTED_VECTORS, False)}.items():
        spark.conf.set(key, value)
    try:
        frame = case.plan()
    except REFUSALS:
        counts["refused plans"] += 1
        return []

    def build(query, seed):
        case.random = Random(seed)
        return query(case, frame)

    def answer_of(query, seed):
        with later.changed(query, changes_in(seed)):
            return answers.textOf(query._jdf)

    def changes_in(seed):
        # Spark's newer file scans decide again as they run, and then fail under any cache.
        is_fragile = case.files is not None and not case.settings[V1_SOURCES]
        return {} if is_fragile else changes_for(spark, seed)

    expected = []
    seeds = [case.random.random() for _ in range(QUERIES_PER_SEED)]
    for query, seed in zip(case.random.choices(QUERIES, k=len(seeds)), seeds):
        try:
            expected.append((query, seed, answer_of(build(query, seed), seed)))
        except REFUSALS:
            counts["refused queries"] += 1
    if case.files is not None:
        use_nested_vectors(case, answers)
    for part in case.caches:
        part.persist(case.random.choice(LEVELS))

    differences = []
    for query, seed, answer in expected:
        cached = build(query, seed)
        try:
            actual = answer_of(cached, seed)
        except REFUSALS as failure:
            actual = f"a failure: {str(failure)[:600]}"
        counts["queries"] += 1
        counts[answers.pathOf(cached._jdf)] += 1
        if actual != answer:
            differences.append(
                f"{query.__name__} under {case.settings}, then {changes_in(seed)}\n"
                f"{frame.schema.simpleString()}\n"
                f"{cached._jdf.queryExecution().analyzed().toString()[:2500]}"
                f"{difference_of(answer, actual)}"
            )
    return differences


def check_computing(spark, seed, _, counts):
    """Errors must agree too. Returns the differences."""
    random = Random(seed)
    settings = {key: random.choice(options) for key, options in COMPUTING_SETTINGS.items()}
    for key, value in settings.items():
        spark.conf.set(key, value)
    table, partitions = computing.Table(spark, random), random.randint(1, 2)
    rows = spark.sparkContext.parallelize(table.rows, partitions)
    frame = spark.createDataFrame(rows, table.schema).localCheckpoint()
    if partitions == 1 and seed % 2:
        frame = frame.coalesce(1)  # Now the planner knows it, and plans no shuffle.
    frame.createOrReplaceTempView("t")

    table.draw_functions(spark)

    def outcome(text, **changed):
        # Either of two tasks may fail first.
        with later.settings(spark, changed):
            return outcome_of(spark, text, names_error=partitions == 1)

    expected = [
        (text, outcome(text)) for text in (table.query() for _ in range(COMPUTING_QUERIES_PER_SEED))
    ]
    frame.persist(random.choice(LEVELS))
    differing = []
    for text, (answer, fault) in expected:
        actual, work = outcome(text)
        counts.update(["queries", *set(work)])
        if actual != answer:
            unskipped = outcome(text, **{PRUNING: False})[0] if fault else actual
            differing.append((text, answer, fault, actual, unskipped))
    frame.unpersist()
    differences = []
    for text, answer, fault, actual, unskipped in differing:
        # An error of Spark's may be missing only if its row was in a batch that was skipped, or if
        # Spark itself spares that row once it computes no shared expression ahead of its guard.
        lazily = (outcome(text, **changed)[0] for changed in later.LAZILY)
        is_excused = fault and (unskipped == answer or unskipped in lazily)
        if is_excused and "iresteel:" not in actual:
            counts["excused"] += 1
        else:
            case = f"{settings}, then {changes_for(spark, text)}"
            differences.append(f"{text}\nunder {case}\n{difference_of(answer, actual)}")
    return differences


def check_files(spark, seed, directory, counts, table_format=None):
    """Each query runs twice with the file cache, to fill it and to read it."""
    random = Random(seed)
    settings = {key: random.choice(options) for key, options in FILES_SETTINGS.items()}
    for key, value in settings.items():
        spark.conf.set(key, value)
    table = computing.Table(spark, random)
    try:
        parts = (spark, random, table, directory)
        source = table_format(*parts, counts) if table_format else Source(*parts)
    except REFUSALS:
        counts["refused tables"] += 1
        return []

    def outcome(text, folder, **changed):
        spark.conf.set("spark.firesteel.files.dir", folder)
        with later.settings(spark, changed):
            return outcome_of(spark, text, names_error=False)

    def hits():
        rows = spark._jvm.dev.firesteel.Firesteel.report(spark._jsparkSession).files()
        return sum(row["hits"] for row in rows if source.name in row["name"])

    source.register()
    differences = []
    for _ in range(TABLE_QUERIES_PER_SEED if table_format else FILES_QUERIES_PER_SEED):
        text = table.query().replace(
            "select id", "select input_file_name(), id", random.random() < 0.2
        )
        answer, fault = outcome(text, "")
        for _ in range(2):
            actual, work = outcome(text, f"{directory}/cache")
            counts.update(["queries", *set(work)])
            lazily = (outcome(text, "", **changed)[0] for changed in later.LAZILY)
            if actual != answer and fault and actual in lazily:
                counts["excused"] += 1
            elif actual != answer:
                changes = changes_for(spark, text)
                case = f"{source.format} {source.options} {settings}, then {changes}"
                differences.append(f"{text}\nunder {case}\n{difference_of(answer, actual)}")
        if random.random() < (0.6 if table_format else 0.4):
            source.change()
    if not table_format:
        differences += Moments(spark, random, directory).differences(counts)
    counts["hits"] += hits()
    return differences


def changes_for(spark, seed):
    """The settings that change after a query is planned. An adaptive one is planned as it runs."""
    is_adaptive = spark.conf.get("spark.sql.adaptive.enabled") == "true"
    return {} if is_adaptive else later.choose(Random(seed))


def outcome_of(spark, text, names_error):
    """The answer or the failure, and what ran natively."""
    answers = spark._jvm.dev.firesteel.sql.Answers
    try:
        query = spark.sql(text)
        with later.changed(query, changes_for(spark, text)):
            answer = answers.textAndCallsOf(query._jdf)
            return answer, answers.nativeWork(query._jdf).split()
    except REFUSALS as failure:
        condition = re.findall(r"\[([A-Z_]{9,})[\].]", str(failure))[:names_error]
        is_ours = "iresteel:" in str(failure)
        return f"a failure: {str(failure)[:600] if is_ours else condition}", ["failure"]


def difference_of(answer, actual):
    right, got = Counter(answer.split("\n")), Counter(actual.split("\n"))
    return f"only uncached: {[*(right - got)][:3]}\nonly cached: {[*(got - right)][:3]}"


ON_TABLES = ["filter", "aggregate", "hits", "append", "delete", "update", "merge", "compact"]
ON_TABLES += ["roll_back", "go_back", "changes by another application"]
# Each check, and the paths that it must have taken.
CHECKS = {
    "plans": (check_plans, ["vectors", "rows", "aggregate"]),
    "computing": (
        check_computing,
        ["filter", "aggregate", "top", "join", "explode", "expand", "project", "asks", "unusual"],
    ),
    "files": (check_files, ["filter", "aggregate", "hits"]),
    "iceberg": (partial(check_files, table_format=IcebergTable), [*ON_TABLES, "delete_equal"]),
    "delta": (partial(check_files, table_format=DeltaTable), ON_TABLES),
    "arrow": (check_arrow, ["queries", "driver", "workers"]),
    "readers": (check_readers, ["rdd", "dataframe", "slow twice"]),
    "packs": (check_packs, ["packs", "fills", "join", "measured", "kills"]),
    "sessions": (check_sessions, ["hits"]),
}


def seeds(quick):
    first = int(os.environ.get("FIRESTEEL_FIRST_SEED", 1))
    if "FIRESTEEL_FUZZ_MINUTES" not in os.environ:
        return range(first, first + int(os.environ.get("FIRESTEEL_SEEDS", quick)))
    deadline = time.monotonic() + 60 * float(os.environ["FIRESTEEL_FUZZ_MINUTES"])
    return itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(first))


def main():
    # PySpark logs each query that Spark refuses.
    logging.disable()
    # It would cost several calls to the JVM for each expression.
    builder = SparkSession.builder.config("spark.python.sql.dataFrameDebugging.enabled", False)
    spark = builder.getOrCreate()
    spark._jvm.dev.firesteel.sql.Answers.registerFunctions(spark._jsparkSession)
    counts, (check, paths) = Counter(), CHECKS[sys.argv[1]]
    for seed in seeds(FEW_QUICK_SEEDS if sys.argv[1] in SLOW_CHECKS else QUICK_SEEDS):
        with tempfile.TemporaryDirectory() as directory:
            for difference in check(spark, seed, directory, counts):
                counts["differences"] += 1
                print(f"DIFFERENCE with FIRESTEEL_FIRST_SEED={seed}: {difference}\n", flush=True)
        spark.catalog.clearCache()
        for rdd in spark.sparkContext._jsc.getPersistentRDDs().values():
            rdd.unpersist()
        counts["seeds"] += 1
    spark.stop()
    print(f"COUNTS {dict(counts)}")
    sys.exit(bool(counts["differences"]) or not all(counts[path] for path in paths))


if __name__ == "__main__":
    main()
