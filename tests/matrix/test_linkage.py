"""Each jar is compiled against one Spark, and must use nothing that another of its line lacks."""

from pathlib import Path

UNREACHED = [
    # A `super` call, from an override that only releases with this signature reach.
    "MemoryStore, member=putIteratorAsBytes(",
    # In a forwarder that scalac writes for a trait's method, which nothing calls.
    "AliasHelper, member=getAliasMap$(",
]


def test_spark_has_all_that_the_jar_uses(spark, launcher):
    source = Path(__file__).with_name("Linkage.java")
    classpath = f"{spark.jar}:{spark.home}/jars/*"
    uses = launcher.run(["java", "-cp", classpath, source, spark.jar]).splitlines()
    assert any(use.startswith("found") and "org/apache/spark/TaskContext" in use for use in uses)
    missing = [use for use in uses if use.startswith("missing")]
    assert [use for use in missing if not any(known in use for known in UNREACHED)] == []
