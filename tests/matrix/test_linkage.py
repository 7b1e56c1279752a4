"""Each jar is compiled against one Spark, and must use nothing that another of its line lacks."""

from pathlib import Path

# A `super` call, from an override that only releases with this signature reach.
UNREACHED = "MemoryStore, member=putIteratorAsBytes("


def test_spark_has_all_that_the_jar_uses(spark, launcher):
    source = Path(__file__).with_name("Linkage.java")
    classpath = f"{spark.jar}:{spark.home}/jars/*"
    uses = launcher.run(["java", "-cp", classpath, source, spark.jar]).splitlines()
    assert any(use.startswith("found") and "org/apache/spark/TaskContext" in use for use in uses)
    assert [use for use in uses if use.startswith("missing") and UNREACHED not in use] == []
