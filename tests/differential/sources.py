"""Seeded tables in files, which change between queries, for the file cache."""

import os
import shutil
from pathlib import Path

from pyspark.sql import types as T

OPTIONS = {
    "parquet": {"mergeSchema": ["false"], "datetimeRebaseMode": ["CORRECTED", "LEGACY"]},
    "orc": {},
    "csv": {
        "mode": ["PERMISSIVE", "PERMISSIVE", "DROPMALFORMED", "FAILFAST"],
        "escape": ["\\", "\\", '"'],
        "nullValue": ["", "a"],
        "header": ["false", "false", "true"],
        "multiLine": ["false"] * 5 + ["true"],
    },
    "json": {"mode": ["PERMISSIVE", "PERMISSIVE", "DROPMALFORMED", "FAILFAST"]},
}
# What CSV cannot hold. Queries that name these fail alike with the cache and without.
NESTED = {"s": "struct(c_int, c_string, c_double)", "c_binary": "x'61'"}
NESTED["a"] = f"array({NESTED['s']})"


class Source:
    """A folder of files that were written from `computing.Table`."""

    def __init__(self, spark, random, table, directory):
        self.spark, self.random, self.path = spark, random, Path(directory, "table")
        self.name = directory
        self.format = random.choice(list(OPTIONS))
        self.is_text = self.format in ("csv", "json")
        rows = spark.sparkContext.parallelize(table.rows, 1)
        frame = spark.createDataFrame(rows, table.schema).localCheckpoint()
        self.frame = frame.drop(*NESTED) if self.format == "csv" else frame
        self.partitions = random.choice([[], [], ["c_boolean"], ["c_tinyint"]])
        if self.partitions == ["c_tinyint"]:
            self.frame = self.frame.withColumn("c_tinyint", (frame.id % 3).cast("tinyint"))
        self.add()
        self.choose_options()
        if self.is_text and random.random() < 0.3:
            self.spoil()

    def register(self):
        reader = self.spark.read.format(self.format).schema(self.schema).options(**self.options)
        table = reader.load(str(self.path))
        added = [
            f"{value} as {name}" for name, value in NESTED.items() if name not in table.columns
        ]
        table.selectExpr("*", *added).createOrReplaceTempView("t")

    def change(self):
        changes = [self.add, self.delete, self.swap, self.choose_options]
        self.random.choice(changes + [self.spoil, self.edit] * self.is_text)()
        # Or else the view keeps its listing, as a user's would.
        if self.random.random() < 0.7:
            self.register()

    def files(self):
        return sorted(self.path.rglob("part-*"), key=lambda file: file.stat().st_mtime_ns)

    def add(self):
        # Each id stays unique, so that ties cannot change an answer.
        self.frame = self.frame.withColumn("id", self.frame.id + 1000)
        small = {"parquet.page.row.count.limit": 20, "parquet.block.size": 2000}
        writer = self.frame.write.format(self.format).mode("append").options(**small)
        writer.partitionBy(*self.partitions).save(str(self.path))
        for checksum in self.path.rglob(".*.crc"):
            checksum.unlink()

    def delete(self):
        if len(self.files()) > 1:
            self.random.choice(self.files()).unlink()

    def swap(self):
        first, second = (self.random.choice(self.files()) for _ in range(2))
        spare = self.path / "_spare"
        if first != second:
            for source, target in ((first, spare), (second, first), (spare, second)):
                shutil.move(source, target)

    def choose_options(self):
        self.options = {key: self.random.choice(of) for key, of in OPTIONS[self.format].items()}
        fields = [T.StructField(field.name, field.dataType) for field in self.frame.schema]
        corrupt = [T.StructField("_corrupt_record", T.StringType())]
        self.schema = T.StructType(fields + corrupt * (self.is_text and self.random.random() < 0.2))

    def edit(self):
        """Leaves its length and its time as they were."""
        file = self.random.choice(self.files())
        before = file.stat()
        file.write_bytes(file.read_bytes().replace(b"true", b"null").replace(b".25", b".75"))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def spoil(self):
        file = self.random.choice(self.files())
        lines = file.read_bytes().split(b"\n")
        for _ in range(self.random.randint(1, 3)):
            row = self.random.randrange(len(lines))
            line, at = lines[row], self.random.randint(0, len(lines[row]))
            insert = self.random.choice([b",", b'"', b'\\"', b"x", b'"",', b"\xff"])
            repeated = line.replace(b"{", b'{"c_int":3,"c_string":"a",', 1)
            lines[row] = self.random.choice([line[:at], line[:at] + insert + line[at:], repeated])
        file.write_bytes(b"\n".join(lines))
