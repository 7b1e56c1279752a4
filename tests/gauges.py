"""Reads an executor's gauges from the files of Spark's CSV sink."""

import csv


def metrics_in(directory):
    sink = "spark.metrics.conf.*.sink.csv"
    return {
        f"{sink}.class": "org.apache.spark.metrics.sink.CsvSink",
        f"{sink}.period": "1",
        f"{sink}.directory": str(directory),
    }


def native_blocks(directory):
    """The most that the executor's gauge ever showed."""
    (gauge,) = directory.glob("*.0.plugin.dev.firesteel.FiresteelPlugin.memoryBlocks.csv")
    return max(int(row["value"]) for row in csv.DictReader(gauge.read_text().splitlines()))
