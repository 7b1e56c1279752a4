"""Seeded Iceberg and Delta tables, which this application or a second one changes."""

import os
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

SHARED_SETTINGS = ("spark.sql.", "spark.databricks.", "spark.driver.host", "spark.driver.bind")


@cache
def second_application(spark):
    conf = spark.sparkContext.getConf()
    settings = [pair for pair in conf.getAll() if pair[0].startswith(SHARED_SETTINGS)]
    settings += [("spark.plugins", "dev.firesteel.FiresteelPlugin"), ("spark.ui.enabled", "false")]
    options = [f"--conf={key}={value}" for key, value in settings]
    options += ["--master=local[1]", "--jars", conf.get("spark.repl.local.jars"), "pyspark-shell"]
    # Python starts its JVM, since spark-submit would not pass on its input.
    command = [sys.executable, Path(__file__).with_name("obey.py")]
    env = {key: value for key, value in os.environ.items() if "PYSPARK_GATEWAY" not in key}
    env["PYSPARK_SUBMIT_ARGS"] = shlex.join(options)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # It ends when this process does, as its input closes.
    return subprocess.Popen(command, env=env, text=True, **pipes)


class FormatTable:
    """Its view `t` has the columns of `computing.Table`, whatever has become of the table's own."""

    def __init__(self, spark, random, table, directory, counts):
        self.spark, self.random, self.directory, self.counts = spark, random, directory, counts
        self.types = {field.name: field.dataType.simpleString() for field in table.schema}
        rows = spark.sparkContext.parallelize(table.rows, 1)
        spark.createDataFrame(rows, table.schema).localCheckpoint().createOrReplaceTempView("rows")
        self.appends, self.travel, self.waiting = 0, "", []
        self.create()
        self.append()

    def register(self):
        own = {field.name: field.dataType.simpleString() for field in self.read().schema}
        columns = [
            name
            if own.get(name) == kind
            else f"try_cast({self.or_null(name, own)} as {kind}) {name}"
            for name, kind in self.types.items()
        ]
        text = f"select {', '.join(columns)} from {self.table} {self.travel}"
        self.spark.sql(f"create or replace temporary view t as {text}")

    @staticmethod
    def or_null(name, own):
        return name if name in own else "null"

    def read(self):
        return self.spark.sql(f"select * from {self.table} {self.travel}")

    def change(self):
        """Each kind comes once before any comes again."""
        self.waiting = self.waiting or self.random.sample(self.changes(), len(self.changes()))
        change, self.travel = self.waiting.pop(), ""
        try:
            change()
            self.counts[change.__name__] += 1
        except (PySparkException, Py4JJavaError, ChildProcessError) as failure:
            self.counts[f"refused {change.__name__}"] += 1
            print(change.__name__, str(failure)[:300], file=sys.stderr)
        self.spark.sql(f"refresh table {self.table}")
        self.register()

    def changes(self):
        rows = [self.append, self.delete, self.delete, self.update, self.merge, self.compact]
        return [*rows, self.swap_names, self.add_again, self.widen, self.roll_back, self.go_back]

    def run(self, *statements):
        """Some are run by the second application, which then fills the folder too."""
        if self.random.random() < 0.7 or any(" rows" in statement for statement in statements):
            for statement in statements:
                self.spark.sql(statement).collect()
            return
        other = second_application(self.spark)
        settings = self.spark.sql("set").collect()
        setting = [f"set {key}={value}" for key, value in settings if is_per_seed(self.spark, key)]
        folder = f"set spark.firesteel.files.dir={self.directory}/cache"
        reads = [f"select max(xxhash64(*)) from {self.table}"] * 2
        for statement in [*setting, folder, f"refresh table {self.table}", *statements, *reads]:
            print(statement, file=other.stdin, flush=True)
            reply = next(line for line in other.stdout if line.startswith(("DONE", "FAILED")))
            if reply.startswith("FAILED"):
                raise ChildProcessError(reply)
        self.counts["changes by another application"] += 1

    def source(self, shift):
        """Each id stays unique, so that ties cannot change an answer."""
        columns = [
            f"id + {shift} as id" if field.name == "id" else field.name
            for field in self.spark.table(self.table).schema
        ]
        return f"select {', '.join(columns)} from rows"

    def some(self):
        return self.random.choice(["id % 7 = 3", "id % 2 = 0", "id % 1000 < 25", "c_boolean"])

    def append(self):
        self.appends += 1
        self.run(f"insert into {self.table} {self.source(self.appends * 1000)}")

    def delete(self):
        self.run(f"delete from {self.table} where {self.some()} and id % 3 = {self.appends % 3}")

    def update(self):
        self.run(f"update {self.table} set c_string = 'ba', c_bigint = 5 where {self.some()}")

    def merge(self):
        self.run(
            f"merge into {self.table} t using ({self.source(1020)}) s on t.id = s.id "
            "when matched and s.id % 2 = 0 then delete when matched then update set * "
            "when not matched then insert *"
        )

    def swap_names(self):
        steps = [("c_string", "spare"), ("c_numeral", "c_string"), ("spare", "c_numeral")]
        self.run(*(f"alter table {self.table} rename column {old} to {new}" for old, new in steps))

    def add_again(self):
        name = self.random.choice(["c_double", "c_date", "s"])
        steps = [f"drop column {name}", f"add column {name} {self.types[name]}"]
        self.run(*(f"alter table {self.table} {step}" for step in steps))

    def widen(self):
        name, kind = self.random.choice([("c_int", "bigint"), ("c_float", "double")])
        self.run(f"alter table {self.table} alter column {name} type {kind}")

    def go_back(self):
        self.travel = f"version as of {self.random.choice(self.versions())}"


def is_per_seed(spark, key):
    is_ours = key == "spark.firesteel.files.minAge"
    return is_ours or key.startswith("spark.sql.") and spark.conf.isModifiable(key)


class IcebergTable(FormatTable):
    format = "iceberg"

    def create(self):
        choose = self.random.choice
        self.name = f"db.t{self.random.randrange(10**9)}"
        self.table = f"ice.{self.name}"
        modes = ["merge-on-read", "merge-on-read", "copy-on-write"]
        self.options = {
            "format-version": choose([2, 3]),
            "write.format.default": choose(["parquet"] * 4 + ["orc", "avro"]),
            "write.parquet.row-group-size-bytes": choose([2000, 1 << 27]),
            "write.parquet.page-row-limit": 20,
            "write.parquet.row-group-check-min-record-count": 30,
            "read.split.target-size": choose([8000, 1 << 27]),
            "read.split.open-file-cost": choose([1, 1 << 22]),
            "read.parquet.vectorization.enabled": choose(["true", "true", "false"]),
            "read.orc.vectorization.enabled": choose(["true", "false"]),
            **{f"write.{command}.mode": choose(modes) for command in ("delete", "update", "merge")},
        }
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in self.options.items())
        columns = ", ".join(f"{name} {kind}" for name, kind in self.types.items())
        self.spark.sql(f"create table {self.table} ({columns}) tblproperties ({properties})")
        if self.random.random() < 0.4:
            self.partition_anew()

    def changes(self):
        return [*super().changes(), self.partition_anew, self.delete_equal, self.delete_equal]

    def versions(self):
        history = f"select snapshot_id from {self.table}.history where is_current_ancestor"
        return [row[0] for row in self.spark.sql(f"{history} order by made_current_at").collect()]

    def compact(self):
        options = "options => map('rewrite-all', 'true')"
        self.run(f"call ice.system.rewrite_data_files(table => '{self.name}', {options})")

    def roll_back(self):
        version = self.random.choice(self.versions()[-3:])
        self.run(f"call ice.system.rollback_to_snapshot('{self.name}', {version})")

    def partition_anew(self):
        field = self.random.choice(["c_boolean", "bucket(2, id)", "truncate(2000, id)"])
        self.run(f"alter table {self.table} add partition field {field}")

    def delete_equal(self):
        self.spark.sql(f"refresh table {self.table}")
        ids = self.spark.range(1000 + self.random.randrange(5), 5000, 5, 1)
        delete_equal(self.spark, self.table, ids, f"{self.directory}/{self.random.random()}")


def delete_equal(spark, name, ids, folder):
    """Spark writes no equality deletes, so this commits one as a streaming writer would."""
    iceberg = spark._jvm.org.apache.iceberg
    table = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, name)
    field = table.schema().findField("id").fieldId()
    ids.select(F.col("id").alias("id", metadata={"parquet.field.id": field})).write.parquet(folder)
    file = next(Path(folder).glob("*.parquet"))
    fields = spark.sparkContext._gateway.new_array(spark._jvm.int, 1)
    fields[0] = field
    deletes = iceberg.FileMetadata.deleteFileBuilder(table.specs()[0]).ofEqualityDeletes(fields)
    deletes = deletes.withPath(str(file)).withFileSizeInBytes(file.stat().st_size)
    table.newRowDelta().addDeletes(deletes.withRecordCount(ids.count()).build()).commit()


class DeltaTable(FormatTable):
    format = "delta"

    def create(self):
        choose = self.random.choice
        self.name = f"{self.directory}/table"
        self.table = f"delta.`{self.name}`"
        self.options = {
            "delta.enableDeletionVectors": choose(["true", "true", "true", "false"]),
            "delta.columnMapping.mode": choose(["name", "name", "id", "none"]),
            "delta.enableTypeWidening": "true",
        }
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in self.options.items())
        columns = ", ".join(f"{name} {kind}" for name, kind in self.types.items())
        layout = f"{choose(['', 'partitioned by (c_boolean)'])} tblproperties ({properties})"
        hadoop = self.spark._jsc.hadoopConfiguration()
        hadoop.set("parquet.page.row.count.limit", "20")
        hadoop.set("parquet.block.size", choose(["2000", "12000", str(1 << 27)]))
        self.spark.sql(f"create table {self.table} ({columns}) using delta {layout}")

    def versions(self):
        latest = self.spark.sql(f"describe history {self.table} limit 1").first().version
        return range(1, latest + 1)

    def compact(self):
        purge = f"reorg table {self.table} apply (purge)"
        self.run(self.random.choice([f"optimize {self.table}", purge]))

    def roll_back(self):
        self.run(
            f"restore {self.table} to version as of {self.random.choice(self.versions()[-3:])}"
        )

    def widen(self):
        """Delta 3 widens only the smaller whole numbers."""
        self.run(f"alter table {self.table} alter column c_smallint type int")
