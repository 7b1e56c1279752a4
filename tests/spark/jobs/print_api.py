"""Prints each name that the package, the report and the UI offer, after `API `."""

import inspect
import json
import re
from urllib.request import urlopen

from pyspark.sql import SparkSession

import firesteel


def python_names(prefix, owner, names):
    for name in names:
        member = getattr(owner, name, None)
        if inspect.isfunction(member):
            parameters = inspect.signature(member).parameters.values()
            bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
            yield f"{prefix}.{name}{inspect.Signature(bare)}"
        else:
            yield f"{prefix}.{name}"
        if inspect.isclass(member):
            inner = {*vars(member), *vars(member).get("__annotations__", ())}
            yield from python_names(f"{prefix}.{name}", member, [n for n in inner if n[0] != "_"])


def report_keys(report):
    for part, rows in report.items():
        for row in rows if isinstance(rows, list) else [rows]:
            yield from (f"{part}.{key}" for key in row)


spark = SparkSession.builder.getOrCreate()
with firesteel.cached(spark.range(5), name="gone"):
    pass
firesteel.keep_last(spark.range(10), "NAME")
spark.conf.set("spark.firesteel.files.dir", "kept")
spark.range(3).write.parquet("table")
spark.read.parquet("table").count()
firesteel.report(spark)
names = {
    "python": python_names("firesteel", firesteel, firesteel.__all__),
    "report": report_keys(json.loads(spark.sql("select firesteel_report()").first()[0])),
    "sql": (row.function for row in spark.sql("show functions like 'firesteel*'").collect()),
    "gauge": (
        re.sub(r"source\.\w+", "source.NAME", name.split("FiresteelPlugin.")[1])
        for name in json.load(urlopen(f"{spark.sparkContext.uiWebUrl}/metrics/json/"))["gauges"]
        if "FiresteelPlugin" in name and ".gone." not in name
    ),
    "route": (
        route
        for route in ("/firesteel/", "/firesteel/json/")
        if b"NAME" in urlopen(spark.sparkContext.uiWebUrl + route).read()
    ),
}
for kind, found in names.items():
    print(*(f"API {kind} {name}" for name in found), sep="\n")
spark.stop()
