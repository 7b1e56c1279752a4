"""Empties the file cache."""

from pyspark.sql import SparkSession

import firesteel

assert firesteel.forget(SparkSession.builder.getOrCreate(), "/") > 0
