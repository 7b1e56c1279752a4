"""An Iceberg or a Delta table in the file cache. Run as `formats.py FORMAT`, in an empty folder."""

import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path

import pytest
from pyspark.sql import SparkSession
from tables import delete_equal

import firesteel

FOLDER = "spark.firesteel.files.dir"
spark = SparkSession.builder.getOrCreate()
is_iceberg, here = sys.argv[1] == "iceberg", Path.cwd()


def rows(start, end):
    columns = "id, int(id % 40) as part, concat('label ', id % 9) as label, id / 8d as price"
    return f"select {columns} from range({start}, {end}, 1, 1)"


def create(name, layout="", end=1000, **more):
    """With deletion vectors."""
    own = {"format-version": 3, "write.delete.mode": "merge-on-read"}
    own = own if is_iceberg else {"delta.enableDeletionVectors": "true"}
    properties = ", ".join(f"'{key}' = '{value}'" for key, value in {**own, **more}.items())
    table = f"ice.db.{name}" if is_iceberg else f"delta.`{here}/db/{name}`"
    using = f"using {sys.argv[1]} {layout} tblproperties ({properties})"
    spark.sql(f"create table {table} {using} as {rows(0, end)}")
    return table


def sources():
    return firesteel.report(spark).to_dict()["files"]


def reason(name):
    return next(row["not_kept"] for row in sources() if name in row["name"]) or ""


def entries():
    return {*here.glob("kept/firesteel/entries/*/*")}


def read(query, plan=""):
    """The hits and the misses. Its answer is Spark's own."""

    def counts():
        return [sum(row[key] for row in sources()) for key in ("hits", "misses")]

    expected, before = sorted(spark.sql(query).collect(), key=str), counts()
    spark.conf.set(FOLDER, f"{here}/kept")
    try:
        frame = spark.sql(query)
        assert sorted(frame.collect(), key=str) == expected, query
        ran = frame._jdf.queryExecution().executedPlan().toString()
        assert all(part in ran for part in plan.split(",")), ran
    finally:
        spark.conf.unset(FOLDER)
    return tuple(now - then for now, then in zip(counts(), before))


def reads(query, *expected):
    actual = [read(query) for _ in expected]
    assert actual == [*expected], (query, actual, sources())


def with_cache(call, *arguments):
    """The result, and the warnings."""
    spark.conf.set(FOLDER, f"{here}/kept")
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        result = call(*arguments)
    spark.conf.unset(FOLDER)
    return result, [
        str(warning.message) for warning in given if "Firesteel" in str(warning.message)
    ]


def appends_deletes_and_time_travel():
    table = create("orders")
    query = f"select label, sum(price), count(*) from {table} where id > 5 group by 1"
    reads(query, (0, 0), (0, 1), (1, 0))
    first = spark.sql(f"select snapshot_id from {table}.history").first()[0] if is_iceberg else 0
    spark.sql(f"insert into {table} {rows(1000, 1100)}")
    reads(query, (1, 1), (1, 1), (2, 0))
    for remainder in (1, 2):
        before = entries()
        spark.sql(f"delete from {table} where id % 5 = {remainder} and id < 1000")
        reads(query, *[(1, 1)] * (2 if is_iceberg else 1), (2, 0))
        # Of Delta, only the vector is new.
        (added,) = entries() - before
        assert is_iceberg or added.stat().st_size < max(file.stat().st_size for file in before) / 2
    assert read(query, "NativeAggregate,FileCacheScan") == (2, 0)
    reads(query.replace(table, f"{table} version as of {first}"), (1, 0))
    reads(query.replace("id > 5", "id < 1050 and int(price) >= 0 and label <> 'label 1'"), (2, 0))
    reads(f"select {'_file' if is_iceberg else '_metadata.file_name'}, id from {table}", (0, 0))
    assert "metadata" in reason("orders")
    assert not any("_delta_log" in row["name"] for row in sources())
    assert with_cache(firesteel.forget, spark, table)[0] > 0 and not entries()


def changed_columns():
    table = create("changing", **({} if is_iceberg else {"delta.columnMapping.mode": "name"}))
    spark.sql(f"delete from {table} where id % 5 = 1")
    assert with_cache(firesteel.warm, spark.table(table)) == (None, [])
    spark.sql(f"alter table {table} rename column price to cost")
    assert read(f"select sum(cost) from {table}") == ((1, 0) if is_iceberg else (0, 1))
    spark.sql(f"alter table {table} drop column label")
    spark.sql(f"alter table {table} add column label string")
    reads(f"select label, count(*) from {table} group by 1", (0, 1), (1, 0))
    if is_iceberg:
        spark.sql(f"alter table {table} alter column part type bigint")
        reads(f"select sum(part) from {table}", (0, 1), (1, 0))
        spark.sql(f"alter table {table} add partition field part")
        reads(f"select sum(part) from {table} where part = 3", (1, 0))


def joins_and_packs():
    layout = {"read.split.target-size": 1 << 22} if is_iceberg else {}
    facts, few = create("facts", "partitioned by (part)", **layout), create("few", end=40)
    spark.sql(f"delete from {facts} where id = 7")
    spark.conf.set("spark.sql.files.maxPartitionBytes", "4m")
    for table in (facts, few):
        with_cache(firesteel.warm, spark.table(table))
    join = f"select f.label, sum(t.price) from {facts} t join {few} f on t.part = f.part"
    assert read(f"{join} group by 1", "join,NativeAggregate,PackPartitions") == (41, 0)
    # Only the partitions that are left by the runtime filter.
    assert read(f"{join} where f.id < 3 group by 1", "dynamicpruning") == (4, 0)
    spark.conf.unset("spark.sql.files.maxPartitionBytes")


def moving_cuts():
    """Both formats cut their files by the size of the whole scan."""
    layout = {"write.parquet.row-group-size-bytes": 1 << 20} if is_iceberg else {}
    table = create("growing", end=1500000, **layout)
    query = f"select sum(price), max(id) from {table}"
    with_cache(firesteel.warm, spark.sql(query))
    hits, _ = read(query)
    spark.sql(f"insert into {table} {rows(0, 50000)}")
    assert read(query) == (hits, 1) and (hits > 1) == is_iceberg


def erasure():
    def is_kept(file):
        with suppress(FileNotFoundError):
            return any(bytes(file) in entry.read_bytes() for entry in entries())
        return True

    def data_files():
        return {*here.glob("db/expiring/*.parquet"), *here.glob("db/expiring/data/*.parquet")}

    table = create("expiring")
    with_cache(firesteel.warm, spark.table(table))
    spark.sql(f"insert overwrite {table} {rows(0, 10)}")
    with_cache(firesteel.warm, spark.table(table))
    before = data_files()
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    expire = "call ice.system.expire_snapshots('db.expiring', timestamp '2999-01-01')"
    spark.sql(expire if is_iceberg else f"vacuum {table} retain 0 hours")
    left = data_files()
    assert before - left and all(map(is_kept, before))
    # Under a new name the folder is new to the application, which sweeps it at once.
    (here / "link").symlink_to("kept")
    spark.conf.set(FOLDER, f"{here}/link")
    spark.range(1).collect()
    spark.conf.unset(FOLDER)
    deadline = time.monotonic() + 60
    while any(map(is_kept, before - left)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert all(map(is_kept, left))


def lost_deletes():
    """Where Spark cannot read a table's deletes, the cache does not answer either."""
    table = create("losing")
    spark.sql(f"delete from {table} where id % 5 = 1")
    with_cache(firesteel.warm, spark.table(table))
    (vector,) = [*here.glob("db/losing/**/[!.]*.puffin"), *here.glob("db/losing/**/deletion_*.bin")]
    vector.unlink()
    with suppress(Exception):
        with_cache(spark.table(table).collect)
        raise SystemExit("It has answered")
    spark.conf.unset(FOLDER)


def automatic_caching():
    spark.conf.set("spark.firesteel.auto", "true")
    table = create("repeated")
    ranked = f"(select *, rank() over (partition by part order by price) as rank from {table})"
    changes = [
        "select 1",
        f"delete from {table} where id < 77",
        f"insert into {table} {rows(0, 9)}",
    ]
    for change, count in zip(changes, [1000, 923, 932]):
        spark.sql(change)
        for step in (2, 3, 4):
            query = spark.sql(f"select rank % {step}, count(*) as n from {ranked} group by 1")
            assert sum(row.n for row in query.collect()) == count
        assert "AutomaticCache reads" in query._jdf.queryExecution().executedPlan().toString()
    spark.conf.unset("spark.firesteel.auto")


def packed_log():
    """Delta chooses the same files, with fewer tasks than its log has partitions."""

    def tasks_of(group, query):
        spark.sparkContext.setJobGroup(group, "")
        frame = spark.sql(query)
        answer = frame.collect(), frame.inputFiles()
        spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
        tracker = spark.sparkContext.statusTracker()
        jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup(group))
        stages = [tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds]
        return answer, max(stage.numCompletedTasks for stage in stages if stage)

    spark.conf.set("spark.databricks.delta.snapshotPartitions", 20)
    table = create("logged", "partitioned by (label)")
    spark.sql(f"delete from {table} where id % 5 = 1")
    for condition in ("true", "id > 993", "label < 'label 3'"):
        query = f"select * from {table} where {condition}"
        tasks_of("filling", query)
        spark.conf.set("spark.firesteel.packs", False)
        expected, tasks = tasks_of(f"stock {condition}", query)
        spark.conf.unset("spark.firesteel.packs")
        answer, packs = tasks_of(f"packed {condition}", query)
        assert answer == expected and packs < 10 and tasks == 20, (condition, packs, tasks)


def iceberg_alone():
    table = create("upserts", **{"format-version": 2})
    query = f"select count(*), sum(price) from {table}"
    spark.sql(f"delete from {table} where id % 5 = 1")
    reads(query, (0, 0), (0, 1), (1, 0))
    delete_equal(spark, table, spark.range(0, 100, 1, 1), f"{here}/equal")
    reads(query, (0, 1), (0, 1), (1, 0))
    assert read(f"select count(*) from {table}.files") == (0, 0) and "metadata" in reason(".files")
    _, (warning,) = with_cache(firesteel.warm, spark.table(f"{table}.snapshots"))
    assert "metadata tables" in warning


def own_s3_client():
    table = create("remote", **{"write.data.path": "s3://tables/remote"})
    query = f"select count(*), sum(price) from {table}"
    spark.sql(f"delete from {table} where id % 5 = 1")
    reads(query, (0, 0), (0, 1), (1, 0))
    (vectors,) = here.glob("store/tables/remote/*.puffin")
    vectors.unlink()
    time.sleep(2)  # For the server to see it.
    for collect in (spark.sql(query).collect, lambda: with_cache(spark.sql(query).collect)):
        with pytest.raises(Exception, match="NoSuchKeyException"):
            collect()


def unknown_release():
    table = create("old", **{"format-version": 2})
    reads(f"select sum(price) from {table}", *[(0, 0)] * 3)
    assert "this is 1.4.3" in reason("old")


CHECKS = [appends_deletes_and_time_travel, changed_columns, joins_and_packs, moving_cuts, erasure]
CHECKS += [lost_deletes, automatic_caching, iceberg_alone if is_iceberg else packed_log]
for check in [globals()[name] for name in sys.argv[2:]] or CHECKS:
    check()
report = firesteel.report(spark).to_dict()
assert {row["kind"] for row in [*report["caches"], *report["released"]]} <= {"automatic"}, report
assert "leak" not in [finding["kind"] for finding in report["findings"]]
print("All is as expected")
