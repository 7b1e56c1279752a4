"""Firesteel beside another plugin: under spark-submit, and in the Scala shell."""

import shutil

from gauges import metrics_in, native_blocks

from devtools.packages import JARS
from devtools.spark import FIRESTEEL

CLUSTER = {"spark.master": "local-cluster[1,2,1024]"}


def test_plugin_beside_another_with_a_supplied_library(spark, launcher, tmp_path):
    library = shutil.copy(JARS / "libfiresteel.so", tmp_path)
    conf = {
        **CLUSTER,
        **metrics_in(tmp_path),
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.plugins": "dev.firesteel.plugin.OtherPlugin, dev.firesteel.FiresteelPlugin",
        "spark.firesteel.memory": "100m",
        "spark.firesteel.memroy": "1g",
    }
    launcher.expect_warnings("Unknown setting")
    jars = [spark.jar, library, spark.staged("tests") / "tests.jar"]
    output = launcher.submit("cache_words.py", conf, jars)
    assert "native pool of 100 MiB" in output and f"Library: file:{library}" in output
    assert "memroy is ignored. Did you mean spark.firesteel.memory?" in output
    assert "the other plugin started" in output
    assert native_blocks(tmp_path) == 3


def test_shell_classes(spark, launcher, tmp_path):
    conf = {
        **CLUSTER,
        **FIRESTEEL,
        **metrics_in(tmp_path),
        "spark.plugins": "dev.firesteel.plugin.OtherPlugin",
    }
    jars = f"{spark.jar},{spark.staged('tests') / 'tests.jar'}"
    script = """
        case class Box(n: Int)
        val boxes = sc.parallelize(Seq(1, 2), 2).map(n => ("key", Box(n)))
        boxes.persist(org.apache.spark.storage.StorageLevel.OFF_HEAP)
        println("GROUPS " + boxes.groupByKey().collect().map(_._2.map(_.n).toList.sorted).toList)
        val hooked = sc.parallelize(Seq("a", "b"), 2).map(text => (1, new dev.firesteel.serializer.Shouter(text)))
        println("HOOKED " + hooked.groupByKey().collect().map(_._2.map(_.loud).toList.sorted).toList)
        sc.range(0, 150000, 1, 2).map(n => new dev.firesteel.serializer.Shouter("a")).repartition(2).count()
        Thread.sleep(1500)
    """  # noqa: E501
    output = launcher.run(spark.command("spark-shell", conf, "--jars", jars), stdin=script)
    assert "GROUPS List(List(1, 2))" in output and "HOOKED List(List(A, B))" in output
    assert "slow_class: dev.firesteel.serializer.Shouter. 15000" in output
    assert "is active" in output and "the other plugin started" in output
    assert native_blocks(tmp_path) == 2
