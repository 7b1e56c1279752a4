"""Turning Firesteel on, and getting that wrong."""

import subprocess
import zipfile

import pytest
from gauges import metrics_in, native_blocks

from devtools.checks import generated_pages
from devtools.spark import FIRESTEEL, LOOPBACK, NEWEST, OLDEST
from devtools.toolchain import ROOT, python_tool

CLUSTER = {"spark.master": "local-cluster[1,2,1024]"}


def test_pyspark_builder(spark, launcher, tmp_path):
    conf = {**LOOPBACK, **CLUSTER, **FIRESTEEL, **metrics_in(tmp_path), "spark.jars": spark.jar}
    job = ROOT / "tests/spark/jobs/cache_words.py"
    settings = [f"{key}={value}" for key, value in conf.items()]
    output = launcher.run([python_tool("python"), job, *settings], env=launcher.python_path)
    assert output.count("is active, with a native pool of 434 MiB") == 1
    assert native_blocks(tmp_path) == 3


def test_pyspark_dataframes(driver, tmp_path):
    driver.submit("cache_dataframe.py", {**CLUSTER, **metrics_in(tmp_path)})
    assert native_blocks(tmp_path) == 3


def test_pyspark_shuffles(driver):
    assert "The answers are equal" in driver.submit("compare_rdds.py", CLUSTER)


def test_another_cache_serializer_stays(driver):
    stock = "org.apache.spark.sql.execution.columnar.DefaultCachedBatchSerializer"
    driver.launcher.expect_warnings("do not use Firesteel's format")
    output = driver.submit("cache_format.py", {"spark.sql.cache.serializer": stock})
    assert f"since spark.sql.cache.serializer is {stock}" in output
    assert f"Cached by {stock}" in output


def test_dataframes_can_be_left_to_spark(driver):
    output = driver.submit("cache_format.py", {"spark.firesteel.dataFrames": "false"})
    assert "Cached by org.apache.spark" in output


def test_bad_value_stops_start_up(driver):
    conf = {"spark.firesteel.compression": "gzip"}
    output = driver.submit("cache_words.py", conf, succeeds=False)
    assert "spark.firesteel.compression must be one of auto, zstd, none, but is 'gzip'" in output


@pytest.mark.slow
@pytest.mark.parametrize(
    "source, cause",
    [
        (None, "could not load its native library"),
        ("int Java_dev_firesteel_ffi_Native_abiVersion() { return 99; }", "has ABI version 99"),
    ],
    ids=["garbage", "other-abi"],
)
def test_bad_library_stops_a_cluster(spark, launcher, tmp_path, source, cause):
    library = tmp_path / "libfiresteel.so"
    library.write_text("not a library")
    if source:
        compiler = ["cc", "-shared", "-xc", "-", "-o", library]
        subprocess.run(compiler, input=source, text=True, check=True)
    jars = [spark.jar, library]
    assert cause in launcher.submit("cache_words.py", CLUSTER, jars, succeeds=False)


def test_local_mode_without_a_library_is_stock_spark(spark, launcher):
    conf = {"spark.driver.extraJavaOptions": "-Dos.arch=riscv64", "spark.submit.pyFiles": spark.jar}
    launcher.expect_warnings("Firesteel is off")
    output = launcher.submit("without_library.py", conf)
    assert output.count("Firesteel is off") == 1 and "All is as expected" in output
    assert "no native library for linux-riscv64. Run `cargo build --release`" in output


def test_code_that_replaces_the_serializer_is_told(spark, launcher):
    launcher.expect_warnings("is off, since")
    output = launcher.submit("replaced_serializer.py", {"spark.submit.pyFiles": spark.jar})
    assert output.count("is off, since") == 1 and "All is as expected" in output


def test_wrong_jar_names_the_right_one(spark, launcher):
    other = OLDEST if spark.line == NEWEST.line else NEWEST
    output = launcher.submit("cache_words.py", jars=[other.jar], succeeds=False)
    assert f"Firesteel cannot run on Spark {spark.version}" in output
    assert f"firesteel-{spark.line}_{spark.scala}" in output


@pytest.mark.slow
@pytest.mark.parametrize(
    "owner, member",
    [
        ("storage/memory/firesteel/CoreInternals", "blockSizes"),
        ("sql/execution/firesteel/SqlInternals$", "_cachedColumnBuffers"),
    ],
    ids=["core", "sql"],
)
def test_a_private_member_that_spark_lacks_stops_start_up(spark, launcher, tmp_path, owner, member):
    """The jar is changed to ask for another name, which is what a renaming in Spark amounts to."""
    missing, changed = member[:-1] + "Z", tmp_path / spark.jar.name
    with zipfile.ZipFile(spark.jar) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == f"org/apache/spark/{owner}.class":
                content = content.replace(member.encode(), missing.encode())
            new.writestr(name, content)
    output = launcher.submit("cache_format.py", jars=[changed], succeeds=False)
    assert "its internals are not as expected" in output and f".{missing}" in output


def test_generated_pages_are_current():
    for page, text in generated_pages().items():
        assert page.read_text() == text, "run ./dev docs"
