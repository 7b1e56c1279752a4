"""PySpark's reader with the schemas that the file cache keeps."""

import tempfile
import time
from pathlib import Path

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

import firesteel

spark, folder = SparkSession.builder.getOrCreate(), Path(tempfile.mkdtemp(dir="."))
text, lines = folder.resolve() / "t.csv", folder.resolve() / "t.json"
text.write_text("a;b\n1;x\n")
lines.write_text('{"c": 1.5}\n')
time.sleep(0.05)
reader = spark.read.option("header", True)
READS = [
    lambda: spark.read.csv(str(text), sep=";", header=True, inferSchema=True),
    lambda: reader.csv([str(text)], None, ";", inferSchema="TRUE"),
    lambda: spark.read.load(format="json", path=str(lines)),
    lambda: spark.read.format("json").option("path", str(lines)).load(),
    lambda: spark.read.json(str(lines), "c string"),
]
expected = [(read().schema, read().collect()) for read in READS]
spark.conf.set("spark.firesteel.files.dir", str(folder.resolve() / "kept"))
spark.conf.set("spark.firesteel.files.minAge", "0")
assert [(read().schema, read().collect()) for read in READS] == expected
spark.sparkContext.setJobGroup("warm", "")
assert [read().schema for read in READS] == [schema for schema, _ in expected]
assert firesteel.report(spark).to_dict()["files"]
assert spark.sparkContext.statusTracker().getJobIdsForGroup("warm") == []
assert spark.read.json(spark.sparkContext.parallelize(['{"d": 1}'], 1)).columns == ["d"]
with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
    spark.read.json(str(folder / "missing"))
with pytest.warns(UserWarning, match="only Parquet"):
    firesteel.warm(spark.read.text(str(text)))
print("The answers are right")
