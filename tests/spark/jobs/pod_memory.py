"""Prints the pool that these settings give on Kubernetes, or fails if the pod has no room."""

import sys

from pyspark import SparkConf, SparkContext

settings = [("spark.master", "k8s://cluster"), *(pair.split("=") for pair in sys.argv[1:])]
conf, plugin = (
    SparkConf(loadDefaults=False).setAll(settings),
    SparkContext._jvm.dev.firesteel.plugin,
)
# The driver's own machine plays no part there.
print(f"A pool of {plugin.PoolPlan.apply(conf._jconf, None).bytes() >> 20} MiB")
