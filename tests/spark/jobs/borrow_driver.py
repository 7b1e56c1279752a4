"""Runs a job, with settings given as JSON, in the JVM that lend_driver.py keeps."""

import json
import runpy
import sys
from pathlib import Path

from pyspark import SparkContext

job, settings = sys.argv[1], json.loads(sys.argv[2])
SparkContext._ensure_initialized()
# Spark would keep the first job's choice of a serializer for DataFrames.
relation = getattr(SparkContext._jvm.org.apache.spark.sql.execution.columnar, "InMemoryRelation$")
getattr(relation, "MODULE$").clearSerializer()
system = SparkContext._jvm.System
earlier = {key: system.setProperty(key, value) for key, value in settings.items()}
sys.argv, sys.path[0] = [job, *sys.argv[3:]], str(Path(job).parent)
try:
    runpy.run_path(job, run_name="__main__")
finally:
    if SparkContext._active_spark_context:
        SparkContext._active_spark_context.stop()
    for key, value in earlier.items():
        system.clearProperty(key) if value is None else system.setProperty(key, value)
